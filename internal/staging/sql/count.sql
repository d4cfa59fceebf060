-- name: touched_fragments
SELECT DISTINCT frag$, stands$ FROM {rows} WHERE touched$ = {cycle}

-- name: count_image
SELECT frag$, unread$, flaws$, links$, from$ < {cycle} AS was_published$, count(*) FROM {rows}
WHERE seen$ > 0 AND {chosen} GROUP BY ALL

-- name: count_warehouse
SELECT stands$, born$, {stale} AS stale$, marks$, from$ = {cycle} AS added$, count(*) FROM {rows}
WHERE from$ <= {upto} AND {chosen} GROUP BY ALL

-- name: stale_rows
SELECT id$, stands$, frag$, unit$, marks$, seen$, seen$ > 0 AND {valid} AS sound$, {key} FROM {rows}
WHERE stands$ IN ({fragments}) AND from$ < {cycle} AND ({stale})

-- name: heirs
-- The image rows that have the keys of stale rows. Without a key, a row is only its own heir.
SELECT stale.id$, image.heir$, image.frag$, image.heir_valid$, image.pending$
FROM (
    SELECT id$ AS heir$, frag$, {valid} AS heir_valid$, from$ >= {cycle} AS pending$, {key} FROM {rows} WHERE seen$ > 0
) AS image
JOIN {stale_rows} AS stale USING ({using})

-- name: count_losses
SELECT stands$, unit$, seen$ < 0 AS gone$, marks$ & ({approved} | {told}) <> 0 AS is_approved$, count(*)
FROM {stale_rows}
WHERE marks$ & {retained} = 0 AND id$ NOT IN (SELECT id$ FROM {heirs} WHERE {keyed} OR heir_valid$)
GROUP BY ALL

-- name: count_replacements
SELECT frag$, count(DISTINCT heir$) FROM {heirs} WHERE heir_valid$ AND pending$ GROUP BY ALL

-- name: lapse_approvals
UPDATE {rows} SET marks$ = marks$ & ~{approved}
WHERE id$ IN (SELECT id$ FROM {stale_rows} SEMI JOIN {heirs} USING (id$) WHERE marks$ & {approved} <> 0)

-- name: count_keyless_errors
SELECT unit$, count(*) FROM {rows}
WHERE frag$ = {none} AND seen$ > 0 AND NOT ({valid}) AND NOT ({has_key}) GROUP BY ALL

-- name: approve_rows
UPDATE {rows} SET marks$ = marks$ | {approved}
WHERE id$ IN (
    SELECT id$ FROM {stale_rows} ANTI JOIN {heirs} USING (id$)
    WHERE stands$ = {label} AND marks$ & ({retained} | {approved} | {told}) = 0 LIMIT {limit}
)

-- name: new_keys
SELECT frag$ AS parent$, {key} FROM {rows}
WHERE frag$ IN ({fragments}) AND from$ >= {cycle} AND seen$ > 0 AND {valid} AND id$ NOT IN ({replacements})

-- name: waits
SELECT frag$, min(parent$)
FROM (SELECT frag$, {columns} FROM {rows} WHERE frag$ IN ({fragments}) AND seen$ > 0 AND {valid})
JOIN {new_keys} USING ({using})
GROUP BY ALL ORDER BY ALL
