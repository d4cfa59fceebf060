package mysql

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/source/database"
	"github.com/bulkhead/bulkhead/internal/source/database/spool"
	"github.com/bulkhead/bulkhead/internal/testserver"
)

var engines = []testserver.Engine{testserver.MariaDB, testserver.MySQL}

// alone has a lock for each shared server. A statement in one test would reset the tables of another.
var alone = map[testserver.Engine]*sync.Mutex{testserver.MariaDB: {}, testserver.MySQL: {}}

// onBoth runs a test on a new database of each shared server.
func onBoth(t *testing.T, test func(t *testing.T, db *testserver.Database)) {
	t.Parallel()
	for _, engine := range engines {
		t.Run(string(engine), func(t *testing.T) {
			t.Parallel()
			alone[engine].Lock()
			t.Cleanup(alone[engine].Unlock)
			test(t, testserver.Shared(t, engine).Database(t))
		})
	}
}

func isMaria(db *testserver.Database) bool { return db.Server.Engine == testserver.MariaDB }

// either chooses between MariaDB's way and MySQL's.
func either[T any](db *testserver.Database, mariadb, mysql T) T {
	if isMaria(db) {
		return mariadb
	}
	return mysql
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if g, w := fmt.Sprintf("%#v", got), fmt.Sprintf("%#v", want); g != w {
		t.Fatalf("%s:\n got %.2000s\nwant %.2000s", what, g, w)
	}
}

func mentions(t testing.TB, got any, want string) {
	t.Helper()
	if text := fmt.Sprint(got); !strings.Contains(text, want) {
		t.Fatalf("%s\ndoes not mention %s", text, want)
	}
}

func connect(t testing.TB, url string) *conn {
	t.Helper()
	c, err := Connect(t.Context(), database.Options{URL: catalog.Secret(url)})
	check(t, err)
	t.Cleanup(func() { c.Close() })
	return c.(*conn)
}

func describe(t testing.TB, c *conn, name string) *database.Table {
	t.Helper()
	table, err := c.Describe(t.Context(), name)
	check(t, err)
	return table
}

// lines gives the chosen rows, sorted.
func lines(t testing.TB, s database.Snapshot, rows database.Rows) []string {
	t.Helper()
	var out bytes.Buffer
	check(t, s.Copy(t.Context(), rows, rows.Table.Columns, &out))
	all := strings.Split(out.String(), "\n")
	all = all[:len(all)-1]
	slices.Sort(all)
	return all
}

// follower drains some tables, as a load does.
type follower struct {
	conn     *conn
	log      database.Log
	tables   []*database.Table
	position database.Position
}

// copy gives a table's rows as they now are, sorted.
func (f *follower) copy(t testing.TB, table *database.Table) []string {
	t.Helper()
	s, err := f.conn.Snapshot(t.Context())
	check(t, err)
	defer s.Close()
	return lines(t, s, database.Rows{Table: table})
}

func follow(t testing.TB, url string, names ...string) *follower {
	t.Helper()
	f := &follower{conn: connect(t, url)}
	for _, name := range names {
		table := describe(t, f.conn, name)
		if table.NoLog != nil {
			t.Fatal(table.NoLog.Message)
		}
		f.tables = append(f.tables, table)
	}
	var err error
	f.log, err = f.conn.Log(t.Context())
	check(t, err)
	_, err = f.log.Follow(t.Context(), f.tables)
	check(t, err)
	f.position, err = f.log.Start(t.Context())
	check(t, err)
	return f
}

func (f *follower) holds(t testing.TB) bool {
	t.Helper()
	holds, err := f.log.Holds(t.Context(), f.position)
	check(t, err)
	return holds
}

func (f *follower) drain(t testing.TB) *recorder {
	t.Helper()
	if !f.holds(t) {
		t.Fatalf("the log does not hold %v", f.position)
	}
	r := &recorder{}
	check(t, f.log.Drain(t.Context(), f.position, f.tables, r))
	if len(r.pending) > 0 {
		t.Fatalf("no commit follows %v", r.pending)
	}
	if len(r.commits) > 0 {
		f.position.At = r.commits[len(r.commits)-1].At
	}
	return r
}

// expect drains, and compares each transaction that has changes with a line such as "+t 1; -t 2; reset u".
func (f *follower) expect(t testing.TB, want ...string) {
	t.Helper()
	var got []string
	for _, commit := range f.drain(t).commits {
		var parts []string
		for _, change := range commit.changes {
			parts = append(parts, change.String())
		}
		if len(parts) > 0 {
			got = append(got, strings.Join(parts, "; "))
		}
	}
	equal(t, "transactions", got, want)
}

type recorded struct {
	table    string
	op       database.Op
	old, new string
}

func (r recorded) String() string {
	return strings.ReplaceAll(map[database.Op]string{
		database.Insert: "+" + r.table + " " + r.new,
		database.Update: r.table + " " + r.old + ">" + r.new,
		database.Delete: "-" + r.table + " " + r.old,
		database.Reset:  "reset " + r.table,
	}[r.op], "\t", ",")
}

type recordedCommit struct {
	database.Commit
	changes []recorded
}

type recorder struct {
	commits []recordedCommit
	pending []recorded
}

func (r *recorder) Change(c *database.Change) error {
	line := func(values []database.Value) string {
		return strings.TrimSuffix(string(spool.AppendRow(nil, cellsOf(values))), "\n")
	}
	r.pending = append(r.pending, recorded{c.Table.Name, c.Op, line(c.Old), line(c.New)})
	return nil
}

func (r *recorder) Commit(c database.Commit) error {
	r.commits, r.pending = append(r.commits, recordedCommit{c, r.pending}), nil
	return nil
}

func (r *recorder) changes() (all []recorded) {
	for _, commit := range r.commits {
		all = append(all, commit.changes...)
	}
	return all
}
