-- An object may use the tables of facts, whose names end in $, and the objects above it.

CREATE VIEW pg_namespace AS
SELECT oid, nspname, 10 AS nspowner, NULL::TEXT[] AS nspacl
FROM (VALUES (11, 'pg_catalog'), (2200, 'public'), (13000, 'information_schema'), (13001, 'bulkhead')) AS t (oid, nspname);

CREATE VIEW types$ AS
FROM (VALUES
    (16, 1000, 'bool', 'boolean', 'boolean', 1, 'B'), (17, 1001, 'bytea', 'bytea', 'blob', -1, 'U'),
    (18, 1002, 'char', '"char"', NULL, 1, 'Z'), (19, 1003, 'name', 'name', NULL, 64, 'S'),
    (20, 1016, 'int8', 'bigint', 'bigint', 8, 'N'), (21, 1005, 'int2', 'smallint', 'smallint', 2, 'N'),
    (23, 1007, 'int4', 'integer', 'integer', 4, 'N'), (25, 1009, 'text', 'text', 'text', -1, 'S'),
    (26, 1028, 'oid', 'oid', NULL, 4, 'N'), (114, 199, 'json', 'json', 'json', -1, 'U'),
    (700, 1021, 'float4', 'real', NULL, 4, 'N'), (701, 1022, 'float8', 'double precision', 'double', 8, 'N'),
    (1042, 1014, 'bpchar', 'character', NULL, -1, 'S'), (1043, 1015, 'varchar', 'character varying', NULL, -1, 'S'),
    (1082, 1182, 'date', 'date', 'date', 4, 'D'), (1083, 1183, 'time', 'time without time zone', 'time', 8, 'D'),
    (1114, 1115, 'timestamp', 'timestamp without time zone', 'timestamp', 8, 'D'),
    (1184, 1185, 'timestamptz', 'timestamp with time zone', 'timestamptz', 8, 'D'),
    (1186, 1187, 'interval', 'interval', NULL, 16, 'T'), (1266, 1270, 'timetz', 'time with time zone', NULL, 12, 'D'),
    (1700, 1231, 'numeric', 'numeric', 'decimal', -1, 'N'), (2950, 2951, 'uuid', 'uuid', 'uuid', 16, 'U'),
    (3802, 3807, 'jsonb', 'jsonb', NULL, -1, 'U')
) AS t (oid, array_oid, name, spelled, ours, size, category);

CREATE VIEW all_types$ AS
SELECT *, 0 AS element FROM types$
UNION ALL SELECT array_oid, 0, '_' || name, spelled || '[]', ours || '[]', -1, 'A', oid FROM types$;

CREATE VIEW pg_type AS
SELECT oid, name AS typname, 11 AS typnamespace, 10 AS typowner, size::SMALLINT AS typlen, size BETWEEN 1 AND 8 AS typbyval,
    'b' AS typtype, category AS typcategory, false AS typispreferred, true AS typisdefined, ',' AS typdelim, 0 AS typrelid,
    element AS typelem, array_oid AS typarray, if(element = 0, name || 'in', 'array_in') AS typinput,
    if(element = 0, name || 'out', 'array_out') AS typoutput, if(element = 0, name || 'recv', 'array_recv') AS typreceive,
    if(element = 0, name || 'send', 'array_send') AS typsend, 'i' AS typalign, if(size < 0, 'x', 'p') AS typstorage,
    false AS typnotnull, 0 AS typbasetype, -1 AS typtypmod, 0 AS typndims, 0 AS typcollation, NULL::TEXT AS typdefault,
    NULL::TEXT[] AS typacl
FROM all_types$;

CREATE VIEW pg_class AS
SELECT t.oid, relname, n.oid AS relnamespace, 0 AS reltype, 0 AS reloftype, 10 AS relowner, if(kind = 'i', 403, 2) AS relam,
    t.oid AS relfilenode, 0 AS reltablespace, 0 AS relpages, -1::FLOAT AS reltuples, 0 AS relallvisible, 0 AS reltoastrelid,
    keyed AS relhasindex, false AS relisshared, 'p' AS relpersistence, kind AS relkind, natts::SMALLINT AS relnatts,
    0::SMALLINT AS relchecks, false AS relhasrules, kind = 'r' AS relhastriggers, false AS relhassubclass, false AS relrowsecurity,
    false AS relforcerowsecurity, true AS relispopulated, 'd' AS relreplident, false AS relispartition,
    ['=r/bulkhead'] AS relacl, NULL::TEXT[] AS reloptions, NULL::TEXT AS relpartbound
FROM (
    SELECT *, if(nspname = 'public', 'r', 'v') AS kind FROM relations$
    UNION ALL SELECT indexid, 'public', name, len(nums), false, 'i' FROM keys$ WHERE kind = 'p'
) AS t JOIN pg_namespace AS n USING (nspname);

CREATE VIEW attributes$ AS
SELECT c.*, t.oid AS typid, t.name AS typname, t.spelled, t.size,
    try_cast(regexp_extract(type, '\((\d+)', 1) AS INTEGER) AS digits, try_cast(regexp_extract(type, '(\d+)\)', 1) AS INTEGER) AS scale
FROM columns$ AS c JOIN all_types$ AS t ON t.ours = split_part(c.type, '(', 1);

CREATE VIEW pg_attribute AS
SELECT relid AS attrelid, name AS attname, typid AS atttypid, -1 AS attstattarget, size::SMALLINT AS attlen, num AS attnum,
    0 AS attndims, coalesce(digits * 65536 + scale + 4, -1) AS atttypmod, size BETWEEN 1 AND 8 AS attbyval, 'i' AS attalign,
    if(size < 0, 'x', 'p') AS attstorage, '' AS attcompression, required AS attnotnull, false AS atthasdef, false AS atthasmissing,
    '' AS attidentity, '' AS attgenerated, false AS attisdropped, true AS attislocal, 0 AS attinhcount, 0 AS attcollation,
    NULL::TEXT[] AS attacl, NULL::TEXT[] AS attoptions, NULL::TEXT[] AS attfdwoptions
FROM (
    FROM attributes$
    UNION ALL
    SELECT a.* REPLACE (indexid AS relid, list_position(nums, num)::SMALLINT AS num)
    FROM attributes$ AS a JOIN keys$ AS k ON a.relid = k.relid AND kind = 'p' AND list_contains(nums, num)
);

CREATE VIEW pg_constraint AS
SELECT oid, name AS conname, 2200 AS connamespace, kind AS contype, false AS condeferrable, false AS condeferred, true AS convalidated,
    relid AS conrelid, 0 AS contypid, indexid AS conindid, 0 AS conparentid, parentid AS confrelid,
    if(kind = 'f', 'a', ' ') AS confupdtype, if(kind = 'f', 'a', ' ') AS confdeltype, if(kind = 'f', 's', ' ') AS confmatchtype,
    true AS conislocal, 0 AS coninhcount, true AS connoinherit, nums AS conkey, parent_nums AS confkey, NULL::TEXT AS conbin
FROM keys$;

CREATE VIEW pg_index AS
SELECT indexid AS indexrelid, relid AS indrelid, len(nums)::SMALLINT AS indnatts, len(nums)::SMALLINT AS indnkeyatts,
    true AS indisunique, false AS indnullsnotdistinct, true AS indisprimary, false AS indisexclusion, true AS indimmediate,
    false AS indisclustered, true AS indisvalid, true AS indisready, true AS indislive, false AS indisreplident, nums AS indkey,
    [0 FOR n IN nums] AS indcollation, [0 FOR n IN nums] AS indclass, [0::SMALLINT FOR n IN nums] AS indoption,
    NULL::TEXT AS indexprs, NULL::TEXT AS indpred
FROM keys$ WHERE kind = 'p';

CREATE VIEW pg_tables AS
SELECT nspname AS schemaname, relname AS tablename, 'bulkhead' AS tableowner, NULL::TEXT AS tablespace, keyed AS hasindexes,
    false AS hasrules, false AS hastriggers, false AS rowsecurity
FROM relations$ WHERE nspname = 'public';

CREATE VIEW pg_views AS
SELECT nspname AS schemaname, relname AS viewname, 'bulkhead' AS viewowner, NULL::TEXT AS definition FROM relations$ WHERE nspname <> 'public';

CREATE VIEW pg_am AS FROM (VALUES (2, 'heap', 't'), (403, 'btree', 'i')) AS t (oid, amname, amtype);

CREATE VIEW pg_database AS
SELECT 5 AS oid, 'bulkhead' AS datname, 10 AS datdba, 6 AS encoding, 'c' AS datlocprovider, false AS datistemplate,
    true AS datallowconn, -1 AS datconnlimit, 1663 AS dattablespace, 'C' AS datcollate, 'C' AS datctype,
    NULL::TEXT AS daticulocale, NULL::TEXT[] AS datacl;

CREATE VIEW pg_tablespace AS SELECT 1663 AS oid, 'pg_default' AS spcname, 10 AS spcowner, NULL::TEXT[] AS spcacl, NULL::TEXT[] AS spcoptions;

CREATE VIEW pg_settings AS
SELECT name, setting, NULL::TEXT AS unit, '' AS category, '' AS short_desc, 'user' AS context, 'string' AS vartype FROM settings$;

-- A reader sees the tables' owner, and itself.
CREATE VIEW pg_roles AS
SELECT oid, rolname, false AS rolsuper, true AS rolinherit, false AS rolcreaterole, false AS rolcreatedb, oid <> 10 AS rolcanlogin,
    false AS rolreplication, -1 AS rolconnlimit, NULL::TIMESTAMPTZ AS rolvaliduntil, false AS rolbypassrls, NULL::TEXT[] AS rolconfig
FROM (SELECT 10 AS oid, 'bulkhead' AS rolname UNION ALL SELECT 11, setting FROM settings$ WHERE name = 'session_authorization');

CREATE VIEW pg_user AS SELECT rolname AS usename, oid AS usesysid, false AS usecreatedb, false AS usesuper FROM pg_roles WHERE rolcanlogin;

-- What the warehouse has none of.
CREATE TABLE pg_attrdef (oid INT, adrelid INT, adnum SMALLINT, adbin TEXT);
CREATE TABLE pg_auth_members (roleid INT, member INT, grantor INT, admin_option BOOL);
CREATE TABLE pg_collation (oid INT, collname TEXT, collnamespace INT, collowner INT, collprovider TEXT, collencoding INT);
CREATE TABLE pg_depend (classid INT, objid INT, objsubid INT, refclassid INT, refobjid INT, refobjsubid INT, deptype TEXT);
CREATE TABLE pg_description (objoid INT, classoid INT, objsubid INT, description TEXT);
CREATE TABLE pg_enum (oid INT, enumtypid INT, enumsortorder FLOAT, enumlabel TEXT);
CREATE TABLE pg_extension (oid INT, extname TEXT, extowner INT, extnamespace INT, extversion TEXT);
CREATE TABLE pg_foreign_server (oid INT, srvname TEXT, srvowner INT, srvfdw INT);
CREATE TABLE pg_foreign_table (ftrelid INT, ftserver INT, ftoptions TEXT[]);
CREATE TABLE pg_indexes (schemaname TEXT, tablename TEXT, indexname TEXT, tablespace TEXT, indexdef TEXT);
CREATE TABLE pg_inherits (inhrelid INT, inhparent INT, inhseqno INT, inhdetachpending BOOL);
CREATE TABLE pg_language (oid INT, lanname TEXT);
CREATE TABLE pg_matviews (schemaname TEXT, matviewname TEXT, matviewowner TEXT, ispopulated BOOL, definition TEXT);
CREATE TABLE pg_opclass (oid INT, opcmethod INT, opcname TEXT, opcnamespace INT, opcdefault BOOL);
CREATE TABLE pg_partitioned_table (partrelid INT, partstrat TEXT, partattrs SMALLINT[]);
CREATE TABLE pg_policy (oid INT, polname TEXT, polrelid INT, polcmd TEXT, polpermissive BOOL, polroles INT[], polqual TEXT, polwithcheck TEXT);
CREATE TABLE pg_prepared_statements (name TEXT, statement TEXT);
CREATE TABLE pg_proc (
    oid INT, proname TEXT, pronamespace INT, proowner INT, prolang INT, prokind TEXT, proretset BOOL, pronargs SMALLINT, prorettype INT,
    proargtypes INT[], proallargtypes INT[], proargmodes TEXT[], proargnames TEXT[], prosrc TEXT
);
CREATE TABLE pg_publication (oid INT, pubname TEXT, puballtables BOOL);
CREATE TABLE pg_publication_namespace (oid INT, pnpubid INT, pnnspid INT);
CREATE TABLE pg_publication_rel (oid INT, prpubid INT, prrelid INT, prqual TEXT, prattrs SMALLINT[]);
CREATE TABLE pg_range (rngtypid INT, rngsubtype INT, rngmultitypid INT);
CREATE TABLE pg_rewrite (oid INT, rulename TEXT, ev_class INT, ev_type TEXT, ev_enabled TEXT);
CREATE TABLE pg_sequence (
    seqrelid INT, seqtypid INT, seqstart BIGINT, seqincrement BIGINT, seqmax BIGINT, seqmin BIGINT, seqcache BIGINT, seqcycle BOOL
);
CREATE TABLE pg_sequences (schemaname TEXT, sequencename TEXT);
CREATE TABLE pg_shdescription (objoid INT, classoid INT, description TEXT);
CREATE TABLE pg_statistic_ext (
    oid INT, stxrelid INT, stxname TEXT, stxnamespace INT, stxowner INT, stxstattarget INT, stxkeys SMALLINT[], stxkind TEXT[]
);
CREATE TABLE pg_trigger (
    oid INT, tgrelid INT, tgparentid INT, tgname TEXT, tgfoid INT, tgtype SMALLINT, tgenabled TEXT, tgisinternal BOOL, tgconstraint INT
);
