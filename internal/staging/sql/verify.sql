-- name: digest_rows
-- The image, and any row that readers see in a published fragment although nothing vouches for it.
SELECT CASE WHEN seen$ > 0 THEN frag$ ELSE stands$ END AS frag$,
    hash(unread$, {columns}) AS digest$, {valid} AS valid$, from$ < {cycle} AS stood$, {shown} AS key$
FROM {rows}
WHERE seen$ > 0 OR from$ < {cycle} AND marks$ & {retained} = 0 AND stands$ IN ({published})

-- name: sum_digests
SELECT frag$, count(*), count(*) FILTER (NOT valid$), count(*) FILTER (valid$ AND NOT stood$),
    printf('%016x', (sum(digest$) % 18446744073709551616)::UBIGINT)
FROM {digests} GROUP BY ALL

-- name: differing_keys
-- Rows that both sides have cancel out. A key that is left on both sides has changed.
SELECT frag$, lacking$, surplus$, (sum(greatest(lacking$, surplus$)) OVER (PARTITION BY frag$))::BIGINT, {texts}
FROM (
    SELECT frag$, key$, sum(greatest(net$, 0))::BIGINT AS lacking$, sum(greatest(-net$, 0))::BIGINT AS surplus$
    FROM (
        SELECT frag$, key$, digest$, sum(side$) AS net$
        FROM (SELECT *, 1 AS side$ FROM {source} UNION ALL SELECT *, -1 FROM {stored})
        WHERE frag$ IN ({fragments}) GROUP BY ALL HAVING net$ <> 0
    ) GROUP BY ALL
)
QUALIFY row_number() OVER (PARTITION BY frag$ ORDER BY key$) <= {limit}
ORDER BY frag$, key$
