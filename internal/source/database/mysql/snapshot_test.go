package mysql

import (
	"testing"

	"github.com/bulkhead/bulkhead/internal/source/database"
	"github.com/bulkhead/bulkhead/internal/testserver"
)

func TestATableThatWasCopiedCanBeAltered(t *testing.T) {
	onBoth(t, func(t *testing.T, db *testserver.Database) {
		c, owner := connect(t, db.URL), db.Session(t)
		run := func(statements ...string) {
			for _, statement := range statements {
				_, err := owner.Try(t.Context(), statement)
				check(t, err)
			}
		}
		run("create table a (id int primary key)", "create table b (id int primary key)", "insert into b values (1)")
		a, b := describe(t, c, "a"), describe(t, c, "b")
		s, err := c.Snapshot(t.Context())
		check(t, err)
		lines(t, s, database.Rows{Table: a})
		run("insert into b values (2)")
		if !isMaria(db) {
			run("set lock_wait_timeout = 1", "alter table a add column name text")
		}
		equal(t, "b, as of the snapshot", lines(t, s, database.Rows{Table: b}), []string{"1"})
	})
}
