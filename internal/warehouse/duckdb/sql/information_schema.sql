CREATE VIEW "information_schema.schemata" AS
SELECT 'bulkhead' AS catalog_name, nspname AS schema_name, 'bulkhead' AS schema_owner FROM pg_namespace;

CREATE VIEW "information_schema.tables" AS
SELECT 'bulkhead' AS table_catalog, nspname AS table_schema, relname AS table_name,
    if(nspname = 'public', 'BASE TABLE', 'VIEW') AS table_type, 'NO' AS is_insertable_into, 'NO' AS is_typed
FROM relations$;

CREATE VIEW "information_schema.views" AS
SELECT table_catalog, table_schema, table_name, NULL::TEXT AS view_definition, 'NO' AS is_updatable
FROM "information_schema.tables" WHERE table_type = 'VIEW';

CREATE VIEW "information_schema.columns" AS
SELECT 'bulkhead' AS table_catalog, nspname AS table_schema, relname AS table_name, name AS column_name, num::INTEGER AS ordinal_position,
    NULL::TEXT AS column_default, if(required, 'NO', 'YES') AS is_nullable, if(spelled LIKE '%[]', 'ARRAY', spelled) AS data_type,
    NULL::INTEGER AS character_maximum_length, NULL::INTEGER AS character_octet_length,
    CASE typname WHEN 'int4' THEN 32 WHEN 'int8' THEN 64 WHEN 'float8' THEN 53 ELSE digits END AS numeric_precision,
    CASE WHEN typname = 'numeric' THEN 10 WHEN typname IN ('int4', 'int8', 'float8') THEN 2 END AS numeric_precision_radix,
    if(typname IN ('int4', 'int8'), 0, scale) AS numeric_scale,
    CASE WHEN typname = 'date' THEN 0 WHEN typname LIKE 'time%' THEN 6 END AS datetime_precision,
    NULL::TEXT AS collation_name, NULL::TEXT AS domain_name, 'bulkhead' AS udt_catalog, 'pg_catalog' AS udt_schema, typname AS udt_name,
    'NO' AS is_identity, NULL::TEXT AS identity_generation, 'NEVER' AS is_generated, NULL::TEXT AS generation_expression, 'NO' AS is_updatable
FROM attributes$ JOIN relations$ ON oid = relid
ORDER BY table_schema, table_name, num;

CREATE VIEW constraints$ AS
SELECT 'bulkhead' AS constraint_catalog, 'public' AS constraint_schema, k.name AS constraint_name,
    'bulkhead' AS table_catalog, 'public' AS table_schema, own.relname AS table_name, kind, names, parent_names, parent.relname AS parent_name
FROM keys$ AS k JOIN relations$ AS own ON own.oid = relid LEFT JOIN relations$ AS parent ON parent.oid = parentid;

CREATE VIEW "information_schema.table_constraints" AS
SELECT COLUMNS('^(constraint|table)_'), if(kind = 'p', 'PRIMARY KEY', 'FOREIGN KEY') AS constraint_type,
    'NO' AS is_deferrable, 'NO' AS initially_deferred
FROM constraints$;

CREATE VIEW "information_schema.key_column_usage" AS
SELECT * EXCLUDE (refers), if(refers, ordinal_position, NULL) AS position_in_unique_constraint
FROM (
    SELECT COLUMNS('^(constraint|table)_'), unnest(names) AS column_name, generate_subscripts(names, 1)::INTEGER AS ordinal_position, kind = 'f' AS refers
    FROM constraints$
);

CREATE VIEW "information_schema.constraint_column_usage" AS
SELECT table_catalog, table_schema, coalesce(parent_name, table_name) AS table_name, unnest(coalesce(parent_names, names)) AS column_name,
    COLUMNS('^constraint_')
FROM constraints$;

CREATE VIEW "information_schema.referential_constraints" AS
SELECT COLUMNS('^constraint_'), 'bulkhead' AS unique_constraint_catalog, 'public' AS unique_constraint_schema,
    parent_name || '_pkey' AS unique_constraint_name, 'NONE' AS match_option, 'NO ACTION' AS update_rule, 'NO ACTION' AS delete_rule
FROM constraints$ WHERE kind = 'f';

CREATE TABLE "information_schema.check_constraints" (constraint_catalog TEXT, constraint_schema TEXT, constraint_name TEXT, check_clause TEXT);
CREATE TABLE "information_schema.routines" (
    specific_name TEXT, routine_catalog TEXT, routine_schema TEXT, routine_name TEXT, routine_type TEXT, data_type TEXT
);
CREATE TABLE "information_schema.sequences" (sequence_catalog TEXT, sequence_schema TEXT, sequence_name TEXT);
