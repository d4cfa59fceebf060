-- One row for each relation that a condition chooses. Its verbs are the condition, and the publication's name.
select c.oid::int8 as oid, n.nspname as schema, c.relname as name, c.relkind as kind,

  (select json_agg(json_build_object(
      'name', a.attname, 'number', a.attnum, 'native', format_type(a.atttypid, a.atttypmod),
      'type', a.atttypid::int8, 'modifier', a.atttypmod, 'notNull', a.attnotnull, 'generated', a.attgenerated,
      'written', a.xmin::text, 'base', base.type::int8, 'baseModifier', base.modifier) order by a.attnum)
    from pg_attribute a, lateral (
      with recursive domains(type, modifier, depth) as (
        select a.atttypid, a.atttypmod, 0
        union all
        select t.typbasetype, t.typtypmod, depth + 1 from domains join pg_type t on t.oid = type and t.typtype = 'd')
      select * from domains order by depth desc limit 1) base
    where a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped) as columns,

  (select json_agg(json_build_object(
      'name', quote_ident(x.relname), 'primary', i.indisprimary, 'immediate', i.indimmediate, 'chosen', i.indisreplident,
      'columns', array(
        select a.attname from unnest(i.indkey) with ordinality k(number, place)
        join pg_attribute a on a.attrelid = c.oid and a.attnum = k.number
        where k.place <= i.indnkeyatts order by k.place)) order by x.relname)
    from pg_index i join pg_class x on x.oid = i.indexrelid
    where i.indrelid = c.oid and i.indisunique and i.indisvalid and i.indpred is null and i.indexprs is null) as uniques,

  (select json_agg(json_build_object(
      'name', f.conname, 'parentSchema', pn.nspname, 'parent', p.relname,
      'columns', array(
        select a.attname from unnest(f.conkey) with ordinality k(number, place)
        join pg_attribute a on a.attrelid = f.conrelid and a.attnum = k.number order by k.place),
      'parentColumns', array(
        select a.attname from unnest(f.confkey) with ordinality k(number, place)
        join pg_attribute a on a.attrelid = f.confrelid and a.attnum = k.number order by k.place)) order by f.conname)
    from pg_constraint f join pg_class p on p.oid = f.confrelid join pg_namespace pn on pn.oid = p.relnamespace
    where f.conrelid = c.oid and f.contype = 'f' and f.conparentid = 0) as "foreignKeys",

  -- The relations that hold its rows: itself, its partitions, or the tables that inherit from it.
  (with recursive tree(oid, attached) as (
      select c.oid, ''
      union all
      select i.inhrelid, attached || ' ' || i.xmin from tree join pg_inherits i on i.inhparent = tree.oid)
    select json_agg(json_build_object(
      'oid', l.oid::int8, 'name', quote_ident(ln.nspname) || '.' || quote_ident(l.relname), 'kind', l.relkind,
      'storage', l.relfilenode::text, 'attached', attached, 'logged', l.relpersistence = 'p', 'full', l.relreplident = 'f',
      'owner', quote_ident(o.rolname), 'ownerIsSuper', o.rolsuper, 'owned', pg_has_role(l.relowner, 'usage'),
      'membership', (
        select r.oid::int8 from pg_publication_rel r join pg_publication p on p.oid = r.prpubid
        where r.prrelid = l.oid and p.pubname = %[2]s),
      'identity', array(
        select a.attname from pg_index i, unnest(i.indkey) with ordinality k(number, place), pg_attribute a
        where i.indrelid = l.oid and i.indisvalid and i.indimmediate
          and case l.relreplident when 'd' then i.indisprimary when 'i' then i.indisreplident end
          and k.place <= i.indnkeyatts and a.attrelid = l.oid and a.attnum = k.number)) order by l.oid)
    from tree join pg_class l using (oid) join pg_namespace ln on ln.oid = l.relnamespace join pg_roles o on o.oid = l.relowner
    where l.relkind <> 'p') as leaves,

  -- An enum's labels and a composite type's fields are part of a value's text, and change without a write to its row.
  (with recursive used(oid) as (
      select atttypid from pg_attribute where attrelid = c.oid and attnum > 0
      union
      select part from used join pg_type t using (oid), unnest(
        array[t.typelem, t.typbasetype] || array(select atttypid from pg_attribute where attrelid = t.typrelid and attnum > 0)) part
      where part <> 0)
    select string_agg(concat(
        (select string_agg(quote_literal(enumlabel), '' order by oid) from pg_enum where enumtypid = t.oid),
        (select string_agg(attnum || ' ', '' order by attnum) from pg_attribute where attrelid = t.typrelid and not attisdropped)),
      '' order by t.oid)
    from used join pg_type t using (oid)) as spellings

from pg_class c join pg_namespace n on n.oid = c.relnamespace
where c.relkind in ('r', 'p', 'v', 'm', 'f') and %[1]s
order by c.relname, n.nspname
