package sqlite

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/source/database"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func create(t *testing.T, statements string) (writer *sql.DB, options database.Options) {
	path := filepath.Join(t.TempDir(), "shop.db")
	writer = must(sql.Open("sqlite3", path+"?_sync=0"))
	writer.SetMaxOpenConns(1)
	t.Cleanup(func() { _ = writer.Close() })
	must(writer.Exec(statements))
	return writer, database.Options{URL: catalog.Secret(Scheme + path), Timeout: time.Millisecond}
}

func TestCatalog(t *testing.T) {
	_, options := create(t, `
		create table Parent (a int, b varchar(9), price numeric(5,2) not null unique, primary key (b, a));
		create unique index lowered on Parent (lower(b));
		create unique index partial on Parent (a) where a > 0;
		create table child (x, y, twice as (x * 2), p references parent (PRICE), q references nowhere, foreign key (x, y) references PARENT);
		create view seen as select 1`)
	c := must(Connect(t.Context(), options))
	defer c.Close()
	var got []string
	for _, table := range must(c.Tables(t.Context())) {
		got = append(got, fmt.Sprint(table.Name, " ", table.Columns[2].Name, " ", table.Columns[2].Type, " ", table.Key, table.Uniques, table.ForeignKeys))
	}
	want := "Parent price decimal(5,2) [b a] [[price]] []; child twice text [] [] [{ [p]  Parent [price]} { [x y]  Parent [b a]}]"
	if strings.Join(got, "; ") != want {
		t.Errorf("got  %s\nwant %s", strings.Join(got, "; "), want)
	}
}

func TestCursorOverMixedValues(t *testing.T) {
	_, options := create(t, `create table t (id integer primary key, at text, n integer);
		insert into t values (1, '2020-01-01 00:00:00', 1), (2, '2024-01-31T12:00:00+02:00', 9), (3, '2024-01-31 09:59:59.5', 8.5),
			(4, '2999-01-01', 9e999), (5, 'now', 'many'), (6, null, null), (7, '31.01.2024', x'00')`)
	c := must(Connect(t.Context(), options))
	defer c.Close()
	table := must(c.Describe(t.Context(), "main.T"))
	s := must(c.Snapshot(t.Context()))
	defer s.Close()
	for column, want := range map[int]string{1: "2024-01-31 10:00:00.000", 2: "9"} {
		highest := must(s.Highest(t.Context(), table, table.Columns[column]))
		var ids strings.Builder
		err := s.Copy(t.Context(), database.Rows{Table: table, Cursor: &table.Columns[column], From: highest}, table.Columns[:1], &ids)
		if err != nil || highest != want || ids.String() != "2\n4\n5\n6\n7\n" {
			t.Errorf("from %q come %q (%v)", highest, ids.String(), err)
		}
	}
}

func TestStamp(t *testing.T) {
	writer, options := create(t, "create table t (n); create view v as select random()")
	stamp := func(name string, after time.Duration) (text string) {
		at := time.Now().Add(after)
		synctest.Test(t, func(t *testing.T) {
			time.Sleep(time.Until(at))
			c := must(Connect(t.Context(), options))
			defer c.Close()
			table := must(c.Describe(t.Context(), name))
			s := must(c.Snapshot(t.Context()))
			defer s.Close()
			text = s.(database.Stamper).Stamp(table)
		})
		return text
	}
	first := stamp("t", time.Minute)
	if first == "" || first != stamp("t", time.Hour) || stamp("v", time.Hour) != "" || stamp("t", -time.Minute) != "" {
		t.Errorf("only a table in a file at rest has a stamp, and keeps it; it is %q", first)
	}
	must(writer.Exec("insert into t values (zeroblob(9000))"))
	if stamp("t", time.Hour) == first {
		t.Error("a change left the stamp as it was")
	}
	must(writer.Exec("pragma journal_mode = wal; insert into t values (1)"))
	if stamp("t", time.Hour) != "" {
		t.Error("a file with changes in its log has a stamp")
	}
}

func TestFilesThatCannotBeRead(t *testing.T) {
	writer, options := create(t, "create table t (n); begin exclusive")
	if _, err := Connect(t.Context(), options); !database.IsTransient(err) || !strings.Contains(err.Error(), "locked") {
		t.Errorf("a locked file gives %v", err)
	}
	must(writer.Exec("rollback"))
	path := strings.TrimPrefix(string(options.URL), Scheme)
	if err := os.WriteFile(path, []byte(strings.Repeat("id,name\n", 99)), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Connect(t.Context(), options); err == nil || !strings.Contains(err.Error(), "not a database") {
		t.Errorf("a CSV file gives %v", err)
	}
	options.URL += "x"
	if _, err := Connect(t.Context(), options); err == nil || !strings.Contains(err.Error(), "is not there") {
		t.Errorf("a missing file gives %v", err)
	}
}

func TestAGuestMakesNoFiles(t *testing.T) {
	writer, options := create(t, "pragma journal_mode = wal; create table t (n int); insert into t values (1)")
	path := strings.TrimPrefix(string(options.URL), Scheme)
	if err := writer.Close(); err != nil {
		t.Fatal(err)
	}
	c := must(connect(t.Context(), options, true))
	defer c.Close()
	if tables, files := must(c.Tables(t.Context())), must(filepath.Glob(path+"*")); len(tables) != 1 || len(files) != 1 {
		t.Fatalf("%d tables were found, and the files are %q", len(tables), files)
	}
	writer = must(sql.Open("sqlite3", path))
	defer writer.Close()
	must(writer.Exec("create table u (n int); pragma wal_checkpoint"))
	if _, err := c.Tables(t.Context()); !database.IsTransient(err) {
		t.Errorf("a read after a checkpoint gave %v", err)
	}
	must(writer.Exec("create table v (n int)"))
	_ = c.Close()
	again := must(connect(t.Context(), options, true))
	defer again.Close()
	if tables := must(again.Tables(t.Context())); len(tables) != 3 {
		t.Errorf("with the owner's log there, %d tables were found", len(tables))
	}
}
