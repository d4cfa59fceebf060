-- name: coming_rows
-- The table as it will stand after this cycle.
SELECT {columns} FROM {rows} WHERE from$ <= {cycle} AND id$ NOT IN ({leavers})

-- name: coming_versions
SELECT {columns}, version_id, valid_from,
    CASE WHEN valid_to IS NULL AND row$ IN ({leavers}) THEN make_timestamp({micros})::TIMESTAMPTZ ELSE valid_to END AS valid_to
FROM {history}

-- name: changed_tenants
SELECT DISTINCT {tenant}::VARCHAR FROM {rows}
WHERE {chosen} AND (from$ = {cycle} OR id$ IN ({leavers}))

-- name: describe_query
SELECT column_name, column_type FROM (DESCRIBE {query})

-- name: run_query
SELECT {texts} FROM ({query}) AS result$ WHERE {scope}
