package postgres

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/source/database"
)

func TestSnapshotIsOneMomentAndOutlastsAFailure(t *testing.T) {
	db := newDatabase(t, "create table a as select 1 n; create table b as select 1 n; create view broken as select 1 / (n - 1) n from a")
	c := connect(t, db.URL, 0)
	a, b, broken := describe(t, c, "a"), describe(t, c, "b"), describe(t, c, "broken")
	db.Session(t).Exec(t, "begin", "insert into a values (3)")
	s := begin(t, c)
	db.Exec(t, "update a set n = 2; update b set n = 2; create index on b (n)")
	mustFail(t, s.Copy(t.Context(), database.Rows{Table: broken}, broken.Columns, io.Discard), false, "division by zero")
	equal(t, copied(t, s, database.Rows{Table: a})+copied(t, s, database.Rows{Table: b}), "1\n1\n")
	check(t, s.Close())
	equal(t, copied(t, begin(t, c), database.Rows{Table: b}), "2\n")
}

func TestTableReplacedUnderASnapshotIsNotTakenForEmpty(t *testing.T) {
	for _, replace := range []string{
		"truncate t; insert into t values (1)",
		"alter table t alter n type int using n + 1",
		"drop table t; create table t as select 1 n",
		"insert into next values (1); alter table t rename to previous; alter table next rename to t",
	} {
		db := newDatabase(t, "create table t as select 1 n; create table next (n int)")
		c := connect(t, db.URL, 0)
		table := describe(t, c, "t")
		s := begin(t, c)
		db.Exec(t, replace)
		mustFail(t, s.Copy(t.Context(), database.Rows{Table: table}, table.Columns, io.Discard), true, "t was truncated or rewritten")
	}
}

func TestLockedTableIsNamed(t *testing.T) {
	db := newDatabase(t, "create table t (n int)")
	c := connect(t, db.URL, 3*time.Second)
	table := describe(t, c, "t")
	db.Session(t).Exec(t, "begin", "lock table t")
	mustFail(t, begin(t, c).Copy(t.Context(), database.Rows{Table: table}, table.Columns, io.Discard), true, "keeps public.t locked")
}

func TestHiddenRowsAreAnErrorWithItsMend(t *testing.T) {
	db := newDatabase(t, `create schema s; create table s.t as select generate_series(1, 2) n;
		alter table s.t enable row level security; create policy one on s.t using (n = 1)`)
	_, url := newUser(t, db)
	read := func() (string, error) {
		c := connect(t, url, 0)
		table, err := c.Describe(t.Context(), "s.t")
		if err != nil {
			return "", err
		}
		var text strings.Builder
		err = begin(t, c).Copy(t.Context(), database.Rows{Table: table}, table.Columns, &text)
		return text.String(), err
	}
	for _, words := range []string{"GRANT USAGE", "BYPASSRLS", "GRANT SELECT"} {
		_, err := read()
		mustFail(t, err, false, words)
		_, mend, _ := strings.Cut(err.Error(), "run: ")
		db.Exec(t, mend)
	}
	text, err := read()
	check(t, err)
	equal(t, text, "1\n2\n")
}

func TestCursors(t *testing.T) {
	for _, c := range []struct{ native, values, highest, from, since, past string }{
		{"smallint", "-32768,5,NULL", "5", "-33000", `-32768 5 \N`, "-32768 5"},
		{"bigint", "1,5,NULL", "5", "-9223372036854775809", `1 5 \N`, "1 5"},
		{"numeric(5,1)", "1,2,2.5,NaN", "2.5", "2", "2.0 2.5 NaN", "2.5"},
		{"real", "-Infinity,0,0.1,0.2,Infinity,NaN", "0.2", "0.1", "-Infinity 0.1 0.2 Infinity NaN", "0.2"},
		{"date", "-infinity,2020-01-01,2020-01-02,2999-01-01,infinity", "2020-01-02", "2020-01-02", "-infinity 2020-01-02 2999-01-01 infinity", "2999-01-01"},
		{"timestamp", "-infinity,infinity,NULL", "", "2020-01-01 00:00:00", `-infinity infinity \N`, ""},
		{"timestamptz", "2020-01-01 01:00+02,2020-01-01 01:00+00", "2020-01-01 01:00:00+00", "2020-01-01 00:00:00", "2020-01-01 01:00:00+00", "2020-01-01 01:00:00+00"},
	} {
		t.Run(c.native, func(t *testing.T) {
			db := newDatabase(t, "create table t as select unnest('{"+c.values+"}'::"+c.native+"[]) c")
			conn := connect(t, db.URL+"&timezone=Asia/Tokyo", 0)
			table := describe(t, conn, "t")
			s := begin(t, conn)
			highest, err := s.Highest(t.Context(), table, table.Columns[0])
			check(t, err)
			equal(t, highest, c.highest)
			for past, want := range map[bool]string{false: c.since, true: c.past} {
				text := copied(t, s, database.Rows{Table: table, Cursor: &table.Columns[0], From: c.from, Past: past})
				equal(t, strings.Join(strings.Fields(text), " "), want)
			}
		})
	}
}

func TestTextIsNoCursor(t *testing.T) {
	c := connect(t, newDatabase(t, "create table t as select unnest(array['99', '100']) c").URL, 0)
	table := describe(t, c, "t")
	_, err := begin(t, c).Highest(t.Context(), table, table.Columns[0])
	mustFail(t, err, false, `the cursor "c" is of type text`)
}

func TestHighestIsNotAheadOfTheServersOwnZone(t *testing.T) {
	db := newDatabase(t, "create table t as select localtimestamp - interval '1 hour' c union select '2020-01-01'")
	c := connect(t, db.URL+"&timezone=America/Los_Angeles", 0)
	table := describe(t, c, "t")
	highest, err := begin(t, c).Highest(t.Context(), table, table.Columns[0])
	check(t, err)
	equal(t, highest, "2020-01-01 00:00:00")
}

func TestMeasure(t *testing.T) {
	db := newDatabase(t, `create table t (a char(3), b date, n int, primary key (a, b));
		insert into t values ('o''\', '2020-01-01', 1), ('x', '2020-01-01', 2), ('x', '2020-01-02', 4)`)
	c := connect(t, db.URL, 0)
	table := describe(t, c, "t")
	s := begin(t, c)
	for want, keys := range map[float64][][]string{7: nil, 0: {}, 5: {{`o'\`, "2020-01-01"}, {"x  ", "2020-01-02"}}} {
		got, err := s.Measure(t.Context(), database.Rows{Table: table, Keys: keys}, "sum(n) -- of all")
		check(t, err)
		equal(t, got, want)
	}
	_, err := s.Measure(t.Context(), database.Rows{Table: table}, "n")
	mustFail(t, err, false, "must be an aggregate")
}
