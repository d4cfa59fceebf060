package mysql

import (
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/source/database"
	"github.com/bulkhead/bulkhead/internal/testserver"
)

// TestOwnServer has the tests that change a server. MySQL is set as its versions before 9.5 are.
func TestOwnServer(t *testing.T) {
	t.Parallel()
	certificate := selfSigned(t)
	settings := []string{
		"ssl-cert=" + certificate, "ssl-key=" + certificate, "ssl-ca=" + certificate,
		"binlog-ignore-db=unlogged", "secure-file-priv=",
		"loose-gtid-mode=OFF", "loose-enforce-gtid-consistency=OFF", "loose-innodb-native-foreign-keys=ON",
	}
	for _, engine := range engines {
		t.Run(string(engine), func(t *testing.T) {
			t.Parallel()
			server := testserver.New(t, engine, settings...)
			t.Run("tls", func(t *testing.T) { testTLS(t, server.Database(t), certificate) })
			t.Run("cascades", func(t *testing.T) { testCascades(t, server.Database(t), false) })
			t.Run("undone rows", func(t *testing.T) { testUndoneRows(t, server.Database(t)) })
			t.Run("too large to hold", func(t *testing.T) { testTooLargeToHold(t, server.Database(t)) })
			t.Run("load data", func(t *testing.T) { testLoadData(t, server.Database(t)) })
			t.Run("slow commits", func(t *testing.T) { testSlowCommits(t, server.Database(t)) })
			t.Run("settings", func(t *testing.T) { testSettings(t, server.Database(t)) })
			t.Run("files", func(t *testing.T) { testFiles(t, server.Database(t)) })
		})
	}
}

// testSlowCommits widens the moment at which a transaction is logged and not yet committed.
func testSlowCommits(t *testing.T, db *testserver.Database) {
	db.Exec(t, "set global sync_binlog = 1", either(db, "set global binlog_commit_wait_count = 2", "set global binlog_group_commit_sync_delay = 2000"))
	defer db.Exec(t, "set global sync_binlog = 0", either(db, "set global binlog_commit_wait_count = 0", "set global binlog_group_commit_sync_delay = 0"))
	testHandover(t, db, 25)
}

func testSettings(t *testing.T, db *testserver.Database) {
	c := connect(t, db.URL)
	equal(t, "findings", len(c.InspectLog(t.Context())), 0)
	faults := []string{"binlog_format = 'MIXED'", "binlog_row_image = 'MINIMAL'", "binlog_expire_logs_seconds = 600"}
	if !isMaria(db) {
		faults = append(faults, "binlog_row_value_options = 'PARTIAL_JSON'", "binlog_order_commits = OFF")
	}
	for _, fault := range faults {
		db.Exec(t, "set global "+fault)
		findings := c.InspectLog(t.Context())
		equal(t, "findings", len(findings), 1)
		if _, err := c.Log(t.Context()); findings[0].Warning {
			check(t, err)
		} else {
			mentions(t, err, findings[0].Mend)
		}
		db.Exec(t, findings[0].Mend)
		equal(t, "findings after the mend", len(c.InspectLog(t.Context())), 0)
	}
	db.Exec(t, "create database unlogged", "create table unlogged.t (id int primary key)",
		"create table child (id int, foreign key (id) references unlogged.t (id) on delete cascade)")
	defer db.Exec(t, "drop table child")
	mentions(t, describe(t, c, "child").NoLog, "binlog_ignore_db")
	mentions(t, describe(t, c, "unlogged.t").NoLog, "binlog_ignore_db")
	mentions(t, connect(t, strings.TrimSuffix(db.URL, db.Name)+"unlogged").InspectLog(t.Context()), "binlog_ignore_db")
}

func testFiles(t *testing.T, db *testserver.Database) {
	db.Exec(t, "create table t (id int primary key)")
	f := follow(t, db.URL, "t")
	reconnect := func() {
		var err error
		f.conn = connect(t, db.URL)
		f.log, err = f.conn.Log(t.Context())
		check(t, err)
	}
	purge := func() {
		end, err := f.conn.end(t.Context())
		check(t, err)
		for len(db.Query(t, "show binary logs")) > 1 { // a file stays while a reader or a checkpoint needs it
			db.Exec(t, "purge binary logs to "+quoteText(end.file(end.stem)))
		}
	}
	db.Exec(t, "insert into t values (1)", "set global binlog_checksum = NONE", "insert into t values (2)", "flush binary logs", "insert into t values (3)")
	db.Server.Kill(t)
	if err := f.log.Drain(t.Context(), f.position, f.tables, &recorder{}); !database.IsTransient(err) {
		t.Fatalf("with the server gone: %v", err)
	}
	db.Server.Start(t)
	reconnect()
	db.Exec(t, "insert into t values (4)", "flush binary logs")
	f.expect(t, "+t 1", "+t 2", "+t 3", "reset t", "+t 4")
	purge()
	equal(t, "holds after old files were purged", f.holds(t), true)
	db.Exec(t, "insert into t values (5)", "flush binary logs")
	purge()
	equal(t, "holds after its file was purged", f.holds(t), false)

	reset := either(db, "reset master", "reset binary logs and gtids")
	db.Exec(t, reset)
	f = follow(t, db.URL, "t")
	db.Exec(t, reset, "insert into t values (6)")
	equal(t, "holds after a reset", f.holds(t), false)
	if err := f.log.Drain(t.Context(), f.position, f.tables, &recorder{}); err == nil {
		t.Error("a binlog that was reset was drained")
	}
	f.position = follow(t, testserver.Shared(t, db.Server.Engine).Database(t).URL).position
	equal(t, "holds another server's position", f.holds(t), false)
}
