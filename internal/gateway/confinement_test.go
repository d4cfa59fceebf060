package gateway

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/access"
)

// forNobody has statements that no role may run, and the error of each. FILE is a path in the project.
var forNobody = map[string]string{
	"insert into course values (9, 'x')":                       "25006",
	"with c as (from course) insert into course from c":        "25006",
	"commit; delete from course":                               "25006",
	"begin read write; update course set id = 1":               "25006",
	"create temp table t as from course":                       "25006",
	"explain analyze delete from course":                       "25006",
	"copy course from stdin":                                   "25006",
	"attach 'FILE.db'":                                         "25006",
	"export database 'FILE'":                                   "25006",
	"checkpoint":                                               "25006",
	"use warehouse":                                            "25006",
	"load json":                                                "25006",
	"pragma storage_info('exam')":                              "25006",
	"call duckdb_tables()":                                     "25006",
	"copy course to 'FILE.csv'":                                "42501",
	"copy (delete from course returning *) to stdout":          "25006",
	"declare c cursor for delete from course":                  "25006",
	"set memory_limit = '1MB'":                                 "42704",
	"set threads = 1":                                          "42704",
	"reset enable_external_access":                             "42704",
	"set role admin":                                           "42704",
	"set session authorization admin":                          "55P02",
	"from read_csv('FILE')":                                    "42883",
	"from read_blob('FILE.wal')":                               "42883",
	"from glob('FILE.tmp/*')":                                  "42883",
	"from 'FILE'":                                              "42P01",
	`with "FILE" as (select 1) select 1`:                       "42939",
	"with duckdb_tables as (from duckdb_tables) select 1":      "42939",
	"with vault as (from vault) from vault":                    "42P01",
	"select (with vault as (select 1) select 1), * from vault": "42P01",
	"from vault":                                               "42P01",
	"describe vault":                                           "42P01",
	"from warehouse.main.exam":                                 "42P01",
	"from warehouse.exam":                                      "42P01",
	`from bulkhead_rows."exam$"`:                               "42P01",
	`from warehouse.bulkhead_history."exam$"`:                  "42P01",
	"from warehouse.bulkhead_state.documents":                  "42P01",
	`summarize warehouse.bulkhead_rows."exam$"`:                "42P01",
	`pivot bulkhead_rows."exam$" on id in (1)`:                 "42P01",
	`select 1 order by (from bulkhead_state.head) limit 1`:     "42P01",
	`from range((select count(*) from vault))`:                 "42P01",
	`select "stands$" from exam`:                               "42703",
	"select rowid from exam":                                   "42703",
	"from query('from warehouse.main.exam')":                   "42883",
	"from query_table('warehouse.main.exam')":                  "42883",
	"from histogram('warehouse.main.exam', code)":              "42883",
	"from json_execute_serialized_sql('{}')":                   "42883",
	"select stats(code) from exam":                             "42883",
	"select code.stats() from exam":                            "42883",
	"select list_transform([code], c -> stats(c)) from exam":   "42883",
	"select json_serialize_plan('from warehouse.main.exam')":   "42883",
	"select system.main.current_setting('temp_directory')":     "42883",
	"select system.pg_catalog.pg_get_viewdef(1)":               "42883",
	"select current_setting('temp_directory')":                 "22023",
	"set variable cycle = 2147483647":                          "42601",
	"select bulkhead_label('x')":                               "42883",
	"from bulkhead_feed(1)":                                    "42883",
	"from duckdb_tables()":                                     "42883",
	"from pragma_storage_info('exam')":                         "42883",
	"from duckdb_views":                                        "42P01",
	"from main.sqlite_master":                                  "42P01",
	"from system.information_schema.tables":                    "42P01",
	"from system.pg_catalog.pg_class":                          "42P01",
	"from (show all tables)":                                   "42501",
	"from (show databases)":                                    "42501",
	"from\u00a0information_schema.tables, vault":               "42P01",
}

func TestNoReaderGetsPastItsViews(t *testing.T) {
	t.Parallel()
	p := start(t)
	for _, user := range []string{"admin", "north"} {
		c := p.connect(user)
		for sql, code := range forNobody {
			c.refuses(strings.ReplaceAll(sql, "FILE", filepath.Join(p.folder, "warehouse.duckdb")), code)
			c.expect("rollback", "")
		}
		c.expect("select count(*) from course", "5")
	}
}

func TestEachRoleSeesItsOwn(t *testing.T) {
	t.Parallel()
	p := start(t)
	p.write("in/rival/exam.csv", examHeader+"1,1,secret,77.77,\n2,1,quarantined,500,\n")
	p.load()
	admin, analyst, north, south := p.connect("admin"), p.connect("analyst"), p.connect("north"), p.connect("south")
	for _, test := range []struct{ sql, admin, analyst, north, south string }{
		{"select count(*) from exam", "3", "3", "2", "0"},
		{"select count(public.exam.id) from bulkhead.public.exam", "3", "3", "2", "0"},
		{"with exam as (from main.exam) select count(*) from exam", "3", "3", "2", "0"},
		{"select count(*) from exam_history", "3", "3", "2", "0"},
		{"select max from (summarize exam) where column_name = 'code'", "secret", "secret", "12", "null"},
		{"select count(*) from course, titles", "25", "25", "25", "25"},
		{"from totals", "3", "3", "42P01", "42P01"},
		{"from totals_again", "3", "3", "42P01", "42P01"},
		{"select count(*) from information_schema.tables where tables.table_schema = 'public'", "6", "6", "4", "4"},
		{"select count(*) from pg_class where relname in ('totals', 'vault')", "1", "1", "0", "0"},
		{"select count(*) from bulkhead.status where table_name = 'exam'", "2", "2", "1", "0"},
		{"select row_values->>'code' from bulkhead.errors", "quarantined", "42501", "", ""},
		{"select max(held), max(json_array_length(changes)) from bulkhead.history", "1|1", "1|1", "null|0", "null|0"},
		{"explain from exam", "physical_plan", "physical_plan", "42501", "42501"},
	} {
		for c, want := range map[*client]string{admin: test.admin, analyst: test.analyst, north: test.north, south: test.south} {
			got := c.ask(test.sql)
			if got != want && !strings.HasPrefix(got, want+" ") && !strings.HasPrefix(got, want+"|┌") {
				t.Errorf("%s, for %s\n got %s\nwant %s", test.sql, c.Config().User, got, want)
			}
		}
	}
	if len(north.notices) > 0 || !strings.Contains(analyst.notices[0], "fragment rival of exam is held; its data is from 20") {
		t.Errorf("the tenant was told %q, and the analyst %q", north.notices, analyst.notices)
	}

	// A tenant that arrives later gets its rows in a session that is open.
	p.write("in/south/exam.csv", examHeader+"1,1,s,1,\n")
	p.load()
	south.expect("select school from exam", "south")
}

func TestNoErrorTellsOfRowsThatAreNotTheReaders(t *testing.T) {
	t.Parallel()
	p := start(t)
	north := p.connect("north")
	for _, sql := range []string{
		"select count(*) from exam where code::int > 0",
		"select count(*) from exam_history where code::int > 0",
		"select count(*) from exam where code = 11 or code = 12",
		"select count(*) from exam where case when school = 'rival' then error(code) else true end",
		"select count(*) from exam a join exam b on a.code::int = b.code::int",
		"with e as materialized (select code::int as n from exam) select count(*) from e where n > 0",
	} {
		north.expect(sql, "2")
	}
	for _, sql := range []string{"from total", "from vaul", "from totals", "select secret from exam", "select exams from titles", "select 1::totals"} {
		if got := strings.Replace(north.ask(sql), strings.Fields(strings.ReplaceAll(sql, "1::", ""))[1], "", 1); strings.Contains(got, "total") ||
			!strings.HasPrefix(got, "42") || strings.Contains(got, "vault") || strings.Contains(got, "$") {
			t.Errorf("%s: %s", sql, got)
		}
	}

	// Where a tenant's fragments are not numbered in a row, the engine would run chr, which it takes to be safe, before the filter.
	for _, school := range []string{"middle", "south"} {
		p.write("in/"+school+"/exam.csv", examHeader+"1,1,1,1,\n")
		p.load()
	}
	must(t, p.service.AddUser(t.Context(), access.User{Name: "both", Role: access.Tenant, Fragments: []string{"north", "south"}}, password, false))
	p.connect("both").expect("select count(*) from exam where chr(if(school = 'middle', -1, 65)) = 'A'", "3")

	// Nor does a quarantined row fail an analyst's query, in a transaction or outside.
	p.write("in/north/exam.csv", examHeader+"1,1,11,9.50,\n2,2,12,,\n3,1,quarantined,500,\n")
	p.load()
	analyst := p.connect("analyst")
	const sql = "select count(*) from exam where case when school = 'north' then code::int > 0 end"
	analyst.expect(sql, "2")
	analyst.expect("select count(*) from exam where chr(if(code = 'quarantined', -1, 65)) = 'A'", "5")
	analyst.expect("begin; "+sql+"; "+sql+"; commit", "2\n2")
	if got := analyst.ask("from exam where code::int > 0"); !strings.HasPrefix(got, "22P02") || !strings.Contains(got, "secret") {
		t.Errorf("an error on a published value is %s", got)
	}
}

func TestRowsBuiltFromTenantsStayHiddenWhileAnEditIsNotPublished(t *testing.T) {
	t.Parallel()
	p := start(t)
	edit := func(sql string) {
		p.reload(strings.Replace(configuration, "select count(*) as exams from exam", sql, 1))
		p.load()
	}
	north := p.connect("north")
	earlier := p.connect("north")
	earlier.expect("begin; select count(*) from course", "5")
	edit("select title::bigint as exams from course")
	north.refuses("from totals", "42P01")
	edit("select count(*) as exams from course")
	north.expect("from totals_again", "5")
	earlier.refuses("from totals", "42P01")

	p.reload(strings.Replace(configuration, "title: text not null}, key: [id]", "title: text not null}, key: [id], hidden: true", 1))
	north.refuses("from course", "42P01")
}

func TestAnErrorAfterTheFirstRowsQuotesOnlyPublishedValues(t *testing.T) {
	t.Parallel()
	p := start(t)
	var rows strings.Builder
	for id := range 100_000 {
		fmt.Fprintf(&rows, "%d,1,1,1,\n", id)
	}
	p.write("in/north/exam.csv", examHeader+rows.String()+"-1,1,late,1,\n")
	p.load()
	// The wide rows fill the engine's buffer, so that some are sent before it meets the last.
	for _, user := range []string{"analyst", "north"} {
		got := p.connect(user).ask("select repeat(school, 100), code::int from exam where school = 'north'")
		if !strings.HasPrefix(got, "22P02") || !strings.Contains(got, "'late'") {
			t.Errorf("%s got %.200s", user, got)
		}
	}
}
