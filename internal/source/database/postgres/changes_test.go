package postgres

import (
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/source/database"
	"github.com/bulkhead/bulkhead/internal/source/database/spool"
	"github.com/bulkhead/bulkhead/internal/testserver"
)

func TestShapesOfChange(t *testing.T) {
	const (
		keyed       = "create table t (id int primary key, s text); insert into t values (1, 'a');"
		toasted     = "create table t (id int primary key, n int, s text); alter table t alter s set storage external; insert into t values (1, 1, repeat('x', 3000));"
		partitioned = `create table t (id int primary key, s text) partition by range (id);
			create table t1 partition of t for values from (0) to (10);
			create table t2 (s text, id int not null); alter table t attach partition t2 for values from (10) to (20);
			insert into t values (1, 'a');`
	)
	long := strings.Repeat("x", 3000)
	for name, c := range map[string]struct{ setup, changes, want string }{
		"default identity": {keyed, "insert into t values (2, ''), (3, null); update t set s = 'b' where id = 1; delete from t where id = 2",
			"insert t 2|; insert t 3|NULL; update t 1|b; delete t 2|? >"},
		"key change": {keyed, "update t set id = 2", "update t 1|? > 2|a"},
		"full identity": {"create table t (id int, s text); alter table t replica identity full; insert into t values (1, null)",
			"update t set s = 'a'; delete from t", "update t 1|NULL > 1|a; delete t 1|a >"},
		"index identity": {keyed + "alter table t alter s set not null; create unique index i on t (s); alter table t replica identity using index i",
			"update t set id = 2; update t set s = 'b'; delete from t", "update t 2|a; update t ?|a > 2|b; delete t ?|b >"},
		"unchanged large value":      {toasted, "update t set n = 2; update t set id = 2", "update t 1|2|?; update t 1|?|? > 2|2|?"},
		"large value in the old row": {toasted + "alter table t replica identity full", "update t set n = 2", "update t 1|1|" + long + " > 1|2|" + long},
		"large key": {"create table t (k text, n int); alter table t alter k set storage external, add primary key (k); insert into t values (repeat('x', 2500), 1)",
			"update t set n = 2", "update t " + long[:2500] + "|? > " + long[:2500] + "|2"},
		"truncate":    {keyed, "truncate t; insert into t values (2, 'b')", "reset t"},
		"savepoint":   {keyed, "begin; savepoint s; delete from t; rollback to s; update t set s = 'b'; commit", "update t 1|b"},
		"rollback":    {keyed, "begin; delete from t; rollback", ""},
		"other table": {keyed + "create table u (n int)", "insert into u values (1); update u set n = 2", ""},
		"messages": {keyed, "select pg_logical_emit_message(false, 'bulkhead', 'x'), pg_logical_emit_message(true, 'bulkhead', 'x'); delete from t",
			"delete t 1|? >"},
		"origin": {keyed + "select pg_replication_origin_create('elsewhere')",
			"select pg_replication_origin_session_setup('elsewhere'); delete from t", "delete t 1|? >"},
		"own type":                {"create type mood as enum ('sad'); create table t (m mood primary key)", "insert into t values ('sad')", "insert t sad"},
		"move between partitions": {partitioned, "update t set id = 11; update t set s = 'b'", "delete t 1|? >; insert t 11|a; update t 11|b"},
		"truncated partition":     {partitioned, "truncate t1", "reset t"},
		"detached partition":      {partitioned, "alter table t detach partition t1", "reset t"},
		"new partition":           {partitioned, "create table t3 partition of t default; insert into t values (30, 'c')", "reset t"},
		"inheritance": {keyed + "create table u (extra int) inherits (t); alter table t replica identity full; alter table u replica identity full",
			"insert into u values (1, 'b', 0); delete from t where s = 'b'", "insert t 1|b; delete t 1|b >"},
		"added column":   {keyed, "alter table t add n int default 1", "reset t"},
		"retyped column": {keyed, "alter table t alter s type varchar", "reset t"},
		"dropped table":  {keyed, "drop table t", "reset t"},
		"renamed for a while": {keyed, "alter table t rename s to z; update t set z = 'b'; alter table t rename z to s; update t set s = 'c'",
			"reset t; update t 1|c"},
		"other identity for a while": {keyed + "alter table t alter s set not null; create unique index i on t (s)",
			"alter table t replica identity using index i; update t set id = 2; alter table t replica identity default", "reset t"},
	} {
		t.Run(name, func(t *testing.T) {
			db := newDatabase(t, c.setup)
			f := start(t, db.URL, "t")
			db.Exec(t, c.changes)
			got := f.drain().transactions
			if c.want == "reset t" && len(got) == 2 { // the last commit says so again
				equal(t, got[1], got[0])
				got = got[:1]
			}
			equal(t, strings.Join(got, "\n"), c.want)
		})
	}
}

func TestTruncateIsSeenThoughTheTableIsDescribedAfterIt(t *testing.T) {
	db := newDatabase(t, "create table t (id int primary key); create table u (id int primary key references t)")
	f := start(t, db.URL, "t", "u")
	db.Exec(t, "truncate t cascade", "insert into t values (1)")
	f.follow("t", "u")
	f.expect("reset t; reset u", "insert t 1")
}

func TestGeneratedColumns(t *testing.T) {
	db := newDatabase(t, "create table t (id int primary key, twice int generated always as (2 * id) stored, s text)")
	f := start(t, db.URL, "t")
	db.Exec(t, "insert into t (id, s) values (1, 'a')", "update t set s = 'b'")
	twice := map[bool]string{true: "?", false: "2"}[f.tables[0].Columns[1].Unlogged]
	f.expect("insert t 1|"+twice+"|a", "update t 1|"+twice+"|b")
	equal(t, copied(t, begin(t, f.conn), database.Rows{Table: f.tables[0]}), "1\t2\tb\n")
}

func TestSameTextByCopyAndLogUnderAnySettings(t *testing.T) {
	values := []struct{ value, want string }{
		{"date '2024-01-31'", "2024-01-31"},
		{"timestamp '2024-01-31 09:30:00.25'", "2024-01-31 09:30:00.25"},
		{"timestamptz '2024-01-31 09:30:00.25+02'", "2024-01-31 07:30:00.25+00"},
		{"timestamp 'infinity'", "infinity"},
		{"time '09:30:00.25'", "09:30:00.25"},
		{"interval '1 day 2 hours'", "1 day 02:00:00"},
		{"0.1::float8 + 0.2", "0.30000000000000004"},
		{"numeric 'NaN'", "NaN"},
		{"12345678901234567.89", "12345678901234567.89"},
		{`bytea E'\\x00ff'`, `\x00ff`},
		{"true", "t"},
		{`E'caf\u00e9\t\\N\n\r\b\f'::text`, "café\t\\N\n\r\b\f"},
		{`array[date '2024-01-31', null]`, "{2024-01-31,NULL}"},
		{`jsonb '{"a":  1}'`, `{"a": 1}`},
	}
	var columns, want []string
	for i, v := range values {
		columns, want = append(columns, v.value+" as c"+number(uint32(i))), append(want, v.want)
	}
	db := encodedDatabase(t, "LATIN1")
	row := "select " + strings.Join(columns, ", ")
	db.Exec(t, "create table t as "+row+" limit 0", "alter table t replica identity full")
	writer := db.Session(t)
	for _, setting := range []string{
		"datestyle = 'German'", "timezone = 'Asia/Kolkata'", "bytea_output = escape", "extra_float_digits = -3", "intervalstyle = sql_standard",
		"standard_conforming_strings = off", "default_transaction_read_only = on", "default_transaction_isolation = serializable",
	} {
		writer.Exec(t, "alter database "+db.Name+" set "+setting)
	}
	f := start(t, db.URL, "t")
	writer.Exec(t, "insert into t "+row)
	f.expect("insert t " + strings.Join(want, "|"))
	s := begin(t, f.conn)
	cells := strings.Split(strings.TrimSuffix(copied(t, s, database.Rows{Table: f.tables[0]}), "\n"), "\t")
	for i := range cells {
		cells[i] = string(spool.Unescape([]byte(cells[i])))
	}
	equal(t, cells, want)
	check(t, s.Close())
	_, err := connect(t, db.URL, 0).Detach(t.Context())
	check(t, err)
}

func TestBytesOfNoEncodingDoNotStopTheRead(t *testing.T) {
	db := encodedDatabase(t, "SQL_ASCII")
	db.Exec(t, "create table t (s text primary key)")
	f := start(t, db.URL, "t")
	db.Exec(t, `insert into t values (E'caf\xe9')`)
	f.expect("insert t caf\xe9")
	equal(t, copied(t, begin(t, connect(t, db.URL, 0)), database.Rows{Table: f.tables[0]}), "caf\xe9\n")
}

func encodedDatabase(t *testing.T, encoding string) *testserver.Database {
	t.Helper()
	db := newDatabase(t)
	newDatabase(t, "drop database "+db.Name+" with (force)", "create database "+db.Name+" template template0 encoding '"+encoding+"'")
	return db
}

func FuzzRowMessage(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x01K\x00\x02t\x00\x00\x00\x011nN\x00\x02t\x00\x00\x00\x012u"))
	f.Add([]byte("\x00\x00\x00\x01N\x00\x01t\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, body []byte) {
		var message rowMessage
		if message.decode(body) == nil && len(message.old)+len(message.new) > len(body) {
			t.Errorf("%d bytes gave %d and %d cells", len(body), len(message.old), len(message.new))
		}
	})
}
