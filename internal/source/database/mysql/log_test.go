package mysql

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/source/database"
	"github.com/bulkhead/bulkhead/internal/testserver"
)

func TestDrainGivesWholeTransactions(t *testing.T) {
	onBoth(t, func(t *testing.T, db *testserver.Database) {
		db.Exec(t, "create table t (id int primary key, n int) partition by hash (id) partitions 2", "create table other (id int)", "create table loose (id int) engine = MyISAM")
		f := follow(t, db.URL, "t")
		open := db.Session(t)
		open.Exec(t, "begin", "insert into t values (9, 9)")
		db.Exec(t, "begin", "insert into t values (1, 1), (2, 2)", "insert into other values (1)", "update t set id = 3 where id = 2", "commit",
			"begin", "insert into t values (4, 4)", "rollback", "insert into loose values (1)", "delete from t where id = 1")
		f.expect(t, "+t 1,1; +t 2,2; t 2,2>3,2", "-t 1,1")
		f.expect(t)
		open.Exec(t, "commit")
		f.expect(t, "+t 9,9")
	})
}

// testUndoneRows writes to a table with no transactions, which keeps undone rows in the binlog.
func testUndoneRows(t *testing.T, db *testserver.Database) {
	db.Exec(t, "create table t (id int primary key, n int)", "create table loose (id int) engine = MyISAM")
	f := follow(t, db.URL, "t")
	db.Exec(t, "begin", "insert into t values (10, 0)", "savepoint `a b`", "insert into t values (11, 0)", "insert into loose values (2)",
		"savepoint inner1", "insert into t values (12, 0)", "rollback to `A B`", "insert into t values (13, 0)", "commit",
		"begin", "insert into t values (14, 0)", "insert into loose values (3)", "create temporary table scratch (n int)", "rollback")
	f.expect(t, "+t 10,0; +t 13,0")
}

func TestXATransactionsCountWhenTheyCommit(t *testing.T) {
	onBoth(t, func(t *testing.T, db *testserver.Database) {
		db.Exec(t, "create table t (id int primary key)")
		prepare := func(id string, n int) *testserver.Session {
			s := db.Session(t)
			s.Exec(t, "xa start "+id, fmt.Sprintf("insert into t values (%d)", n), "xa end "+id, "xa prepare "+id)
			return s
		}
		early := prepare("'early'", 1)
		f := follow(t, db.URL, "t")
		kept, undone := prepare("'Kept', 'z', 7", 2), prepare("'undone'", 3)
		db.Exec(t, "xa start 'one'", "insert into t values (4)", "xa end 'one'", "xa commit 'one' one phase")
		f.expect(t, "+t 4")
		undone.Exec(t, "xa rollback 'undone'")
		db.Exec(t, "insert into t values (5)")
		f.expect(t, "+t 5")
		kept.Exec(t, "xa commit 'Kept', 'z', 7")
		f.expect(t, "+t 2")
		p, err := parsePosition(f.position.At)
		check(t, err)
		equal(t, "place to read from", p.start(), p.place)
		early.Exec(t, "xa commit 'early'")
		f.expect(t, "reset t")
	})
}

func testTooLargeToHold(t *testing.T, db *testserver.Database) {
	db.Exec(t, "create table t (id int primary key, s longtext)", "create table loose (id int) engine = MyISAM")
	f := follow(t, db.URL, "t")
	large := func(id int) string { return fmt.Sprintf("insert into t values (%d, repeat('x', %d))", id, holdLimit+1) }
	db.Exec(t, "begin", large(1), "insert into t values (2, '')", "commit")
	changes := f.drain(t).changes()
	equal(t, "sizes", []int{len(changes), len(changes[0].new)}, []int{2, holdLimit + 3})
	equal(t, "text of a row of two packets", f.copy(t, f.tables[0])[0] == changes[0].new, true)

	db.Exec(t, "begin", "insert into t values (3, '')", "savepoint a", large(4), "insert into loose values (1)", "rollback to a", "commit")
	changes = f.drain(t).changes()
	equal(t, "last change", changes[len(changes)-1].String(), either(db, "reset t", "+t 3,")) // MySQL leaves the undone row out
	db.Exec(t, "xa start 'x'", large(5), "xa end 'x'", "xa prepare 'x'", "xa commit 'x'")
	f.expect(t, "reset t")
}

func TestCompressedEvents(t *testing.T) {
	onBoth(t, func(t *testing.T, db *testserver.Database) {
		db.Exec(t, "create table t (id int primary key, s text)")
		f := follow(t, db.URL, "t")
		if isMaria(db) {
			defer db.Exec(t, "set global log_bin_compress = off")
		}
		long := strings.Repeat("x", 1000)
		db.Exec(t, either(db, "set global log_bin_compress = on", "set binlog_transaction_compression = on, binlog_rows_query_log_events = on"),
			"begin", "insert into t values (1, '"+long+"')", "update t set id = 2", "commit", "delete from t",
			"alter table t comment '"+long+"'")
		p, err := parsePosition(f.position.At)
		check(t, err)
		mentions(t, db.Query(t, fmt.Sprintf("show binlog events in '%s' from %d", p.file(p.stem), p.offset())), either(db, "rows_compressed", "Transaction_payload"))
		f.expect(t, fmt.Sprintf("+t 1,%s; t 1,%[1]s>2,%[1]s", long), "-t 2,"+long, "reset t")
	})
}

func TestChangesWithoutRowsResetTheirTables(t *testing.T) {
	onBoth(t, func(t *testing.T, db *testserver.Database) {
		db.Exec(t, "create table t (id int primary key, n int)", "create table u (id int primary key, j json)", "create view v as select * from t")
		neighbour := db.Server.Database(t)
		f := follow(t, db.URL, "t", "u")
		neighbour.Exec(t, "create table t (id int)", "insert into t values (1)", "truncate t", "drop table t")
		db.Exec(t, "analyze table t", "create table copy like t", "create table filled as select 1 as t", "create view w as select * from u",
			"create trigger g before insert on copy for each row set new.n = 1", "drop table copy")
		f.expect(t)
		db.Exec(t, "/* tidy */ TRUNCATE `t`", "create index i on t (n)")
		neighbour.Exec(t, "/*!40000 alter table "+db.Name+" . u comment 'x' */")
		f.expect(t, "reset t", "reset t", "reset u")

		db.Exec(t, "set binlog_format = statement", "insert into v values (1, 1)")
		f.expect(t, "reset t; reset u")
		db.Exec(t, "set binlog_row_image = minimal", "update t set n = 2")
		f.expect(t, "reset t")
		if !isMaria(db) {
			db.Exec(t, `insert into u values (1, '{"a": 1, "b": "long enough to be worth a diff"}')`)
			f.drain(t)
			db.Exec(t, "set binlog_row_value_options = partial_json", "update u set j = json_set(j, '$.a', 2)")
			f.expect(t, "reset u")
		}
		db.Exec(t, "set sql_log_bin = 0", "alter table t modify n char(9)", "set sql_log_bin = 1", "insert into t values (2, 'two')")
		f.expect(t, "reset t")
		db.Exec(t, "rename table t to old, filled to t", "drop database "+db.Name, "create database "+db.Name)
		f.expect(t, "reset t", "reset t; reset u")
	})
}

func testLoadData(t *testing.T, db *testserver.Database) {
	db.Exec(t, "create table t (id int primary key)")
	f := follow(t, db.URL, "t")
	path := filepath.Join(t.TempDir(), "rows")
	check(t, os.WriteFile(path, []byte("1\n"), 0o644))
	db.Exec(t, "set binlog_format = statement", "load data infile "+quoteText(path)+" into table t")
	f.expect(t, "reset t")
}

func TestCascadesAreNeverLost(t *testing.T) {
	onBoth(t, func(t *testing.T, db *testserver.Database) { testCascades(t, db, !isMaria(db) && logsCascades(t, db)) })
}

func TestCascadeFromAVersionedTable(t *testing.T) {
	t.Parallel()
	alone[testserver.MariaDB].Lock()
	t.Cleanup(alone[testserver.MariaDB].Unlock)
	db := testserver.Shared(t, testserver.MariaDB).Database(t)
	db.Exec(t, "create table parent (id int primary key) with system versioning", "insert into parent values (1)",
		"create table t (id int primary key, foreign key (id) references parent (id) on delete cascade)", "insert into t values (1)")
	f := follow(t, db.URL, "t")
	parent := describe(t, f.conn, "parent")
	equal(t, "key", parent.Key, []string{"id"})
	mentions(t, parent.NoLog, "system-versioned")
	db.Exec(t, "delete from parent")
	f.expect(t, "reset t")
}

func logsCascades(t *testing.T, db *testserver.Database) bool {
	return fmt.Sprint(db.Query(t, "show variables like 'innodb_native_foreign_keys'")) == "[[innodb_native_foreign_keys OFF]]"
}

func testCascades(t *testing.T, db *testserver.Database, logged bool) {
	db.Exec(t, "create table top (note int, id int primary key, code int unique)",
		"create table middle (id int primary key, top int, foreign key (top) references top (id) on delete cascade on update cascade)",
		"create table leaf (id int primary key, middle int, foreign key (middle) references middle (id) on delete set null)",
		"create table tree (id int primary key, up int, foreign key (up) references tree (id) on delete cascade)",
		"insert into top values (0, 1, 1), (0, 2, 2), (0, 3, 3)", "insert into middle values (1, 1)", "insert into leaf values (1, 1)",
		"insert into tree values (1, null), (2, 1)")
	f, g := follow(t, db.URL, "leaf", "tree"), follow(t, db.URL, "middle")
	choose := func(shown, hidden string) string {
		if logged {
			return shown
		}
		return hidden
	}
	db.Exec(t, "update top set note = 1", "set foreign_key_checks = 0", "delete from top where id = 3")
	f.expect(t)
	g.expect(t)
	db.Exec(t, "insert into middle values (2, 2)", "replace into top values (0, 9, 2)")
	f.drain(t)
	g.expect(t, "+middle 2,2", choose("-middle 2,2", "reset middle"))
	db.Exec(t, "update top set id = 7 where id = 1")
	f.expect(t)
	g.expect(t, choose("middle 1,1>1,7", "reset middle"))
	db.Exec(t, "delete from top where id = 7", "delete from tree where id = 1")
	f.expect(t, choose(`leaf 1,1>1,\N`, "reset leaf"), choose(`-tree 2,1; -tree 1,\N`, "reset tree"))
	g.expect(t, choose("-middle 1,7", "reset middle"))
}

func TestReadersDoNotDisturbEachOther(t *testing.T) {
	onBoth(t, func(t *testing.T, db *testserver.Database) {
		db.Exec(t, "create table t (id int primary key, s longtext)")
		f, g := follow(t, db.URL, "t"), follow(t, db.URL, "t")
		for id := range 12 { // more than the sockets hold, so that the server is still sending
			db.Exec(t, fmt.Sprintf("insert into t values (%d, repeat('x', 1000000))", id))
		}
		sink := &interrupting{with: func() { equal(t, "second reader's changes", len(g.drain(t).changes()), 12) }}
		check(t, f.log.Drain(t.Context(), f.position, f.tables, sink))
		equal(t, "first reader's changes", len(sink.changes()), 12)
	})
}

// interrupting does something else after the first commit.
type interrupting struct {
	recorder
	with func()
}

func (i *interrupting) Commit(c database.Commit) error {
	if len(i.commits) == 0 {
		i.with()
	}
	return i.recorder.Commit(c)
}
