-- name: list_errors
SELECT faulty.unit$,
    CASE WHEN marks$ & {former} = 0 THEN coalesce(run.line$ + faulty.id$ - run.id$, 0) ELSE 0 END AS at$,
    frag$, unread$, flaws$, links$, began_at, cells$, {aliases}
FROM (
    SELECT id$, unit$, frag$, unread$, flaws$, links$, since$, marks$, {texts} FROM {rows}
    WHERE since$ > 0 AND seen$ > 0 AND born$ <= {head} AND ({chosen})
) AS faulty
ASOF LEFT JOIN bulkhead_state.lines AS run ON run.unit$ = faulty.unit$ AND run.id$ <= faulty.id$
LEFT JOIN bulkhead_state.spellings ON spellings.id$ = faulty.id$
JOIN bulkhead_state.cycles ON cycles.cycle = since$
JOIN {fragment_order} AS fragments USING (frag$)
JOIN {unit_order} AS units ON units.unit$ = faulty.unit$
ORDER BY fragments.place$, units.place$, at$, faulty.id$
