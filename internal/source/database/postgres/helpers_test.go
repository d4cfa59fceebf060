package postgres

import (
	"bytes"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/source/database"
	"github.com/bulkhead/bulkhead/internal/testserver"
)

const testName = "bulkhead_test"

func newDatabase(t *testing.T, statements ...string) *testserver.Database {
	t.Helper()
	db := testserver.Shared(t, testserver.Postgres).Database(t)
	db.Exec(t, statements...)
	return db
}

func connect(t *testing.T, url string, timeout time.Duration) *conn {
	t.Helper()
	c, err := Connect(t.Context(), database.Options{URL: catalog.Secret(url), Timeout: timeout, Name: testName})
	check(t, err)
	t.Cleanup(func() { c.Close() })
	return c.(*conn)
}

// newUser makes a role with no privileges, and gives its name and URL.
func newUser(t *testing.T, db *testserver.Database) (name, url string) {
	t.Helper()
	name = "reader_" + db.Name
	db.Exec(t, fmt.Sprintf("create role %s login password '%s'", name, testserver.Password))
	return name, strings.Replace(db.URL, "//bulkhead:", "//"+name+":", 1)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[Value any](t *testing.T, got, want Value) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got  %#v\nwant %#v", got, want)
	}
}

// mustFail checks an error's words, and whether it asks for another attempt.
func mustFail(t *testing.T, err error, transient bool, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) || database.IsTransient(err) != transient {
		t.Fatalf("got %v (transient: %t), want %q (%t)", err, database.IsTransient(err), words, transient)
	}
}

func describe(t *testing.T, c *conn, name string) *database.Table {
	t.Helper()
	table, err := c.Describe(t.Context(), name)
	check(t, err)
	return table
}

func begin(t *testing.T, c *conn) database.Snapshot {
	t.Helper()
	s, err := c.Snapshot(t.Context())
	check(t, err)
	return s
}

func copied(t *testing.T, s database.Snapshot, rows database.Rows) string {
	t.Helper()
	var text bytes.Buffer
	check(t, s.Copy(t.Context(), rows, rows.Table.Columns, &text))
	return text.String()
}

// follower reads some tables' log, as a load does.
type follower struct {
	*testing.T
	conn     *conn
	log      database.Log
	tables   []*database.Table
	position database.Position
}

func attach(t *testing.T, url string, timeout time.Duration, names ...string) *follower {
	t.Helper()
	f := &follower{T: t, conn: connect(t, url, timeout)}
	var err error
	f.log, err = f.conn.Log(t.Context())
	check(t, err)
	t.Cleanup(func() { f.log.Close() })
	f.follow(names...)
	return f
}

func start(t *testing.T, url string, names ...string) *follower {
	t.Helper()
	f := attach(t, url, time.Minute, names...)
	var err error
	f.position, err = f.log.Start(t.Context())
	check(t, err)
	return f
}

func (f *follower) follow(names ...string) (changed bool) {
	f.Helper()
	describeAll := func() {
		f.tables = nil
		for _, name := range names {
			f.tables = append(f.tables, describe(f.T, f.conn, name))
		}
	}
	describeAll()
	changed, err := f.log.Follow(f.Context(), f.tables)
	check(f.T, err)
	describeAll()
	return changed
}

func (f *follower) holds(position database.Position) bool {
	f.Helper()
	holds, err := f.log.Holds(f.Context(), position)
	check(f.T, err)
	return holds
}

func (f *follower) drain() *recorder {
	f.Helper()
	r := &recorder{}
	check(f.T, f.log.Drain(f.Context(), f.position, f.tables, r))
	f.position.At = r.last
	return r
}

// expect drains, and wants these transactions.
func (f *follower) expect(transactions ...string) {
	f.Helper()
	equal(f.T, f.drain().transactions, transactions)
}

// recorder spells each transaction that has changes, like "update t 1|? > 2|NULL; reset u". ? is absent.
type recorder struct {
	open, transactions []string
	commits            []database.Commit
	last               string
}

func (r *recorder) Change(change *database.Change) error {
	text := []string{"insert", "update", "delete", "reset"}[change.Op] + " " + change.Table.Name
	if change.Old != nil {
		text += " " + spell(change.Old) + " >"
	}
	if change.New != nil {
		text += " " + spell(change.New)
	}
	r.open = append(r.open, text)
	return nil
}

func (r *recorder) Commit(commit database.Commit) error {
	if len(r.open) > 0 {
		r.transactions, r.commits = append(r.transactions, strings.Join(r.open, "; ")), append(r.commits, commit)
	}
	r.open, r.last = nil, commit.At
	return nil
}

func spell(values []database.Value) string {
	return list(values, "|", func(v database.Value) string {
		switch {
		case v.Absent:
			return "?"
		case v.Null:
			return testserver.Null
		}
		return string(v.Text)
	})
}

// await waits for a condition to hold at the server.
func await(t *testing.T, db *testserver.Database, condition string) {
	t.Helper()
	holds, err := connect(t, db.URL, time.Minute).await(t.Context(), time.Minute, condition)
	check(t, err)
	if !holds {
		t.Fatalf("waited in vain for %s", condition)
	}
}
