package mysql

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/source/database"
	"github.com/bulkhead/bulkhead/internal/testserver"
)

// limitedUser makes a user with only these privileges, and gives its URL.
func limitedUser(t *testing.T, db *testserver.Database, grants ...string) string {
	name := "reader_" + db.Name
	db.Exec(t, "create user "+name+" identified by '"+testserver.Password+"'")
	for _, grant := range grants {
		db.Exec(t, "grant "+grant+" to "+name)
	}
	return strings.Replace(db.URL, "bulkhead:", name+":", 1)
}

func TestCatalog(t *testing.T) {
	onBoth(t, func(t *testing.T, db *testserver.Database) {
		far := db.Server.Database(t)
		far.Exec(t, "create table town (id int primary key)")
		db.Exec(t, "create table `o``dd. Name` (b int, a int, code int, primary key (b, a), unique (code))",
			"create table child (x int comment 'foreign key (a) references t (b)', y int, town int, must int not null, unique a (x), unique b (must),"+
				"constraint up foreign key (x, y) references `o``dd. Name` (b, a), constraint way foreign key (town) references "+far.Name+".town (id))",
			"create table loose (n int) engine = MyISAM", "create view seen as select x from child")
		c := connect(t, limitedUser(t, db, "select on "+db.Name+".*", "select on "+far.Name+".*"))
		tables, err := c.Tables(t.Context())
		check(t, err)
		equal(t, "tables", len(tables), 3)
		child, loose, odd := tables[0], tables[1], tables[2]
		equal(t, "keys", [][]string{odd.Key, odd.Identity, odd.Uniques[0]}, [][]string{{"b", "a"}, {"b", "a"}, {"code"}})
		equal(t, "keys", [][]string{child.Key, child.Identity, loose.Identity}, [][]string{nil, {"must"}, nil})
		equal(t, "foreign keys", child.ForeignKeys, []database.ForeignKey{
			{Name: "up", Columns: []string{"x", "y"}, Parent: "o`dd. Name", ParentColumns: []string{"b", "a"}},
			{Name: "way", Columns: []string{"town"}, ParentSchema: far.Name, Parent: "town", ParentColumns: []string{"id"}},
		})
		for _, name := range []string{"o`dd. Name", "`o``dd. Name`", db.Name + ".o`dd. Name", "O`DD. NAME"} {
			equal(t, name, describe(t, c, name), odd)
		}
		equal(t, "schema", describe(t, c, far.Name+".town").Schema, far.Name)
		mentions(t, describe(t, c, "seen").NoLog, "is a view")
		db.Exec(t, loose.NoLog.Mend)
		equal(t, "refusal after the mend", describe(t, c, "loose").NoLog, nil)
		for _, name := range []string{"none", "", "x' or '1' = '1", "a.b.c", "🐸"} {
			if _, err := c.Describe(t.Context(), name); !errors.Is(err, database.ErrNoTable) {
				t.Errorf("%q: %v", name, err)
			}
		}
	})
}

func TestMissingPrivilegesAreMended(t *testing.T) {
	onBoth(t, func(t *testing.T, db *testserver.Database) {
		db.Exec(t, "create table parent (id int primary key)",
			"create table t (id int primary key, foreign key (id) references parent (id) on delete cascade)")
		url := limitedUser(t, db, "select on t")
		c := connect(t, url)
		db.Exec(t, describe(t, c, "t").NoLog.Mend)
		findings := c.InspectLog(t.Context())
		equal(t, "findings", len(findings), 1)
		db.Exec(t, "grant replication client on *.* to "+c.account)
		c = connect(t, url)
		mentions(t, c.InspectLog(t.Context()), findings[0].Mend)
		db.Exec(t, findings[0].Mend)
		f := follow(t, url, "t")
		equal(t, "findings after the mend", len(f.conn.InspectLog(t.Context())), 0)
		s, err := f.log.Snapshot(t.Context(), true)
		check(t, err)
		db.Exec(t, "insert into parent values (1)", "insert into t values (1)")
		f.expect(t, "+t 1")
		equal(t, "rows of the snapshot", len(lines(t, s, database.Rows{Table: f.tables[0]})), 0)
		db.Exec(t, "delete from parent")
		equal(t, "changes by the cascade", len(f.drain(t).changes()), 1)
	})
}

func TestCursorsAndMeasures(t *testing.T) {
	onBoth(t, func(t *testing.T, db *testserver.Database) {
		db.Exec(t, "set sql_mode = ''", "create table t (id bigint, tag varchar(9) character set latin1, at timestamp(2) null, day date, primary key (id, tag))",
			`insert into t values (9007199254740992, 'é', null, null), (9007199254740993, 'é', '0000-00-00', '0000-00-00'),
			(3, 'it''s', '2024-01-31 09:30:00.25', '2024-01-31'), (4, '', '2020-01-01', '2024-05-00'), (5, '', now() + interval 1 day, '9999-01-01')`)
		c := connect(t, db.URL)
		table := describe(t, c, "t")
		s, err := c.Snapshot(t.Context())
		check(t, err)
		db.Exec(t, "delete from t")
		count := func(rows database.Rows) int {
			rows.Table = table
			n, err := s.Measure(t.Context(), rows, "count(*) -- all")
			check(t, err)
			return int(n)
		}
		for _, test := range []struct {
			column        int
			highest, from string
			chosen, past  int
		}{{0, "9007199254740993", "9007199254740993", 1, 0}, {2, "2024-01-31 09:30:00.25+00", "2024-01-31 09:30:00.25", 4, 1}, {3, "2024-01-31", "2024-06-01", 3, 2}} {
			cursor := &table.Columns[test.column]
			highest, err := s.Highest(t.Context(), table, *cursor)
			check(t, err)
			equal(t, "highest", highest, test.highest)
			equal(t, "rows from "+test.from, len(lines(t, s, database.Rows{Table: table, Cursor: cursor, From: test.from})), test.chosen)
			equal(t, "rows past "+highest, count(database.Rows{Cursor: cursor, From: highest, Past: true}), test.past)
		}
		equal(t, "rows by key", count(database.Rows{Keys: [][]string{{"9007199254740993", "é"}, {"3", "it's"}, {"4 or 1", ""}}}), 2)
		err = s.Copy(t.Context(), database.Rows{Table: table}, []database.Column{{Name: "gone"}}, io.Discard)
		if err == nil || database.IsTransient(err) {
			t.Fatalf("a missing column gave %v", err)
		}
		equal(t, "rows after an error", count(database.Rows{}), 5)
		check(t, s.Close())
	})
}
