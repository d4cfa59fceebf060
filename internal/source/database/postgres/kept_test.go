package postgres

import (
	"testing"

	"github.com/bulkhead/bulkhead/internal/source/database"
)

func TestAKeptStreamConfirmsOnlyWhatIsAcknowledged(t *testing.T) {
	db := newDatabase(t, oneTable)
	slot := func(column string) string {
		return db.Query(t, "select "+column+" from pg_replication_slots where database = current_database()")[0][0]
	}
	f := start(t, db.URL, "t")
	f.expect()
	db.Exec(t, "insert into t values (1)")
	f.expect("insert t 1")
	reader, durable := slot("active_pid"), f.position
	check(t, f.log.Acknowledge(t.Context(), durable))
	db.Exec(t, "insert into t values (2)")
	f.expect("insert t 2")
	at, err := parsePlace(durable.At)
	check(t, err)
	equal(t, []string{slot("active_pid"), slot("confirmed_flush_lsn")}, []string{reader, at.end.String()})

	// What did not become durable is asked for again, though the stream is past it.
	equal(t, []bool{f.holds(durable), f.holds(database.Position{At: f.position.At})}, []bool{true, false})
	f.position = durable
	f.expect("insert t 2")
}
