package mysql

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/source/database"
	"github.com/bulkhead/bulkhead/internal/source/database/spool"
	"github.com/bulkhead/bulkhead/internal/testserver"
)

// typeCase has values as SQL, each followed by its text.
type typeCase struct {
	native, best string
	values       []string
}

func texts(values ...string) (pairs []string) {
	for _, value := range values {
		pairs = append(pairs, quoteText(value), value)
	}
	return pairs
}

var commonTypes = []typeCase{
	{"tinyint(1)", "integer", texts("2", "-1", "0")},
	{"tinyint unsigned", "integer", texts("255")},
	{"smallint", "integer", texts("-32768")},
	{"mediumint", "integer", texts("-8388608", "8388607")},
	{"mediumint unsigned", "integer", texts("16777215")},
	{"int unsigned", "bigint", texts("4000000000")},
	{"int(6) zerofill", "bigint", texts("42")},
	{"bigint", "bigint", texts("-9223372036854775808")},
	{"bigint unsigned", "decimal(20,0)", texts("18446744073709551615", "18446744073709551614")},
	{"decimal(19,2)", "decimal(19,2)", texts("12345678901234567.89", "-0.01", "0.00", "-1000000000.00")},
	{"decimal(9,9)", "decimal(9,9)", texts("-0.000000001")},
	{"decimal(8,2) zerofill", "decimal(8,2)", texts("1.50")},
	{"decimal(65,30)", "text", texts("-" + strings.Repeat("9", 35) + "." + strings.Repeat("012", 10))},
	{"float", "double", append(texts("0.1", "1234567", "3.4e+38", "-1e-10"), "-0e0", "0")},
	{"float(7,2)", "double", texts("12345.67")},
	{"double", "double", texts("0.30000000000000004", "1.7976931348623157e+308", "5e-324", "1000000")},
	{"double(10,3)", "double", texts("1.5")},
	{"bit(1)", "boolean", []string{"1", "1", "0", "0"}},
	{"bit(10)", "bigint", []string{"513", "513"}},
	{"bit(64)", "decimal(20,0)", []string{"~0", "18446744073709551615"}},
	{"year", "integer", []string{"2155", "2155", "0", "0"}},
	{"date", "date", texts("0000-00-00", "2024-00-00", "0001-01-01", "9999-12-31")},
	{"time", "time", texts("-838:59:59", "09:30:00", "00:00:00")},
	{"time(1)", "time", texts("-00:00:00.1", "-01:00:00", "100:00:00.9")},
	{"time(4)", "time", texts("-00:00:01.0001", "10:00:00.25")},
	{"time(6)", "time", texts("-12:34:56.000001", "23:59:59.999999")},
	{"datetime", "timestamp", texts("0000-00-00 00:00:00", "9999-12-31 23:59:59")},
	{"datetime(3)", "timestamp", texts("2024-01-31 09:30:00.25", "2024-01-31 09:30:00")},
	{"timestamp(6) null", "timestamptz", []string{
		"'2024-01-31 11:30:00.25'", "2024-01-31 09:30:00.25+00", "'0000-00-00'", "0000-00-00 00:00:00",
	}},
	{"char(5)", "text", []string{"'a  '", "a", "''", ""}},
	{"char(255)", "text", texts("žaba 🐸")},
	{"varchar(300)", "text", texts("tab\tline\nslash\\ ", `\N`, "nul\x00")},
	{"longtext", "text", texts(strings.Repeat("long", 20000))},
	{"varchar(9) character set latin1", "text", texts("é€\u0081")},
	{"text character set cp1250", "text", texts("čćž")},
	{"char(9) character set ucs2", "text", []string{"'č '", "č"}},
	{"char(9) character set utf16", "text", texts("🐸 a")},
	{"varchar(9) character set utf16le", "text", texts("🐸č")},
	{"char(9) character set utf32", "text", texts("🐸")},
	{"varchar(9) character set sjis", "text", texts("表ｱa")},
	{"varchar(9) character set ujis", "text", texts("表ｱé")},
	{"varchar(9) character set gbk", "text", texts("汉a字")},
	{"binary(4)", "blob", []string{"x'01'", `\x01000000`, "x'20202020'", `\x20202020`, "''", `\x00000000`}},
	{"varbinary(4)", "blob", []string{"x'00ff00'", `\x00ff00`, "''", `\x`}},
	{"mediumblob", "blob", []string{"x'5c'", `\x5c`}},
	{"point", "blob", []string{"point(0, 2)", `\x00000000010100000000000000000000000000000000000040`}},
	{`enum('a','it''s','x,y','b\\c','č','l\nf')`, "text", append(texts("it's", "x,y", `b\c`, "č", "l\nf"), "'other'", "")},
	{"enum('é','why?') character set latin1", "text", texts("é", "why?")},
	{"set('a','b','c','d','e','f','g','h','i')", "text", texts("a,i", "", "b")},
	{"set('','a')", "text", []string{"3", "a"}},
	{"json", "json", texts(`{"a": [1, 2.5, null, true, "x\n"], "bb": {}}`)},
}

var mariaTypes = []typeCase{
	{"uuid", "uuid", texts("123e4567-e89b-12d3-a456-426614174000", "00000000-0000-0000-0000-000000000000", "018f3c5e-7b2a-7c3d-9e4f-0123456789ab")},
	{"inet6", "text", texts("2001:db8::", "::ffff:192.0.2.1", "1:0:2:3:4:5:6:7", "::")},
	{"inet4", "text", texts("192.0.2.0")},
	{"text compressed", "text", texts(strings.Repeat("again ", 100), "short", "")},
	{"varchar(500) compressed character set latin1", "text", texts(strings.Repeat("é", 400))},
	{"varchar(255) compressed character set latin1", "text", texts("é")},
}

var mysqlTypes = []typeCase{
	{"varchar(9) character set gb18030", "text", texts("汉🐸")},
	{"json", "json", []string{
		`'[-1, 70000, -70000, 5000000000, 18446744073709551615, "\\u0001\\u007f/č"]'`, "[-1, 70000, -70000, 5000000000, 18446744073709551615, \"\\u0001\x7f/č\"]",
		"json_array(1.50, -0.5, 1e0, 1e15, 1e-16, -0e0)", "[1.50, -0.5, 1.0, 1e15, 1e-16, -0.0]",
		"json_array(date'2024-01-31', time'-01:02:03.5', timestamp'2024-01-31 09:30:00', x'00ff')",
		`["2024-01-31", "-01:02:03.500000", "2024-01-31 09:30:00.000000", "base64:type15:AP8="]`,
		"json_array(cast(repeat('a', 60) as binary))", `["base64:type15:` + strings.Repeat("YWFh", 19) + `\nYWFh"]`,
		"json_object('k', repeat('x', 70000), 'n', 70000)", `{"k": "` + strings.Repeat("x", 70000) + `", "n": 70000}`,
		"'null'", "null",
	}},
}

func TestEveryTypeHasOneText(t *testing.T) {
	onBoth(t, func(t *testing.T, db *testserver.Database) {
		cases := slices.Concat(commonTypes, either(db, mariaTypes, mysqlTypes))
		session := db.Session(t)
		session.Exec(t, "set sql_mode = '', time_zone = '+02:00'")
		var names []string
		for i, c := range cases {
			names = append(names, fmt.Sprint("t", i))
			session.Exec(t, fmt.Sprintf("create table t%d (v %s, last int default 7)", i, c.native))
		}
		f := follow(t, db.URL, names...)
		for i, c := range cases {
			t.Run(c.native, func(t *testing.T) {
				table, want := f.tables[i], []string{"\\N\t7"}
				equal(t, "type", table.Columns[0].Type.String(), c.best)
				session.Exec(t, "insert into "+table.Name+" (v) values (null)")
				var keys [][]string
				for pair := range slices.Chunk(c.values, 2) {
					session.Exec(t, "insert into "+table.Name+" (v) values ("+pair[0]+")")
					want, keys = append(want, string(spool.AppendCell(nil, []byte(pair[1])))+"\t7"), append(keys, pair[1:])
				}
				slices.Sort(want)
				logged, copied := bothWays(t, f, table)
				equal(t, "by snapshot", copied, want)
				equal(t, "by binlog", logged, want)
				if c.best != "json" && !strings.Contains(c.native, "''") {
					keyed := *table
					keyed.Identity = []string{"v"}
					found, err := snapshot{f.conn}.Measure(t.Context(), database.Rows{Table: &keyed, Keys: keys}, "count(*)")
					check(t, err)
					equal(t, "rows found by their text", int(found), len(keys))
				}
			})
		}
	})
}

// bothWays gives the rows that were inserted since the last drain, and those of the table.
func bothWays(t *testing.T, f *follower, table *database.Table) (logged, copied []string) {
	t.Helper()
	for _, change := range f.drain(t).changes() {
		equal(t, "kind of change", change.op, database.Insert)
		logged = append(logged, change.new)
	}
	slices.Sort(logged)
	return logged, f.copy(t, table)
}

func TestRandomValuesHaveOneText(t *testing.T) {
	onBoth(t, func(t *testing.T, db *testserver.Database) {
		db.Exec(t, "create table t (f float, d double, m double(20,4), n decimal(40,13), a time(2), b time(3), c time(5), s datetime(5), z timestamp(2) null, j json)")
		f := follow(t, db.URL, "t")
		random := rand.New(rand.NewPCG(1, 2))
		var rows []string
		for range 2000 {
			number := random.NormFloat64() * math.Pow(10, float64(random.IntN(50)-25))
			rows = append(rows, fmt.Sprintf("(%.17[1]e, %.17[1]e, %.17[1]e, %.17[1]e, sec_to_time(%[2]f), sec_to_time(%[2]f), sec_to_time(%[2]f),"+
				"from_unixtime(%[3]f), from_unixtime(%[3]f), json_array(%.17[1]e, %.2[1]e))", number, random.NormFloat64()*1e5, random.Float64()*2e9))
		}
		db.Exec(t, "set sql_mode = ''", "insert into t values "+strings.Join(rows, ","))
		logged, copied := bothWays(t, f, f.tables[0])
		equal(t, "rows", len(logged), len(rows))
		for i := range logged {
			equal(t, "row", logged[i], copied[i])
		}
	})
}

func TestGeneratedAndHiddenColumns(t *testing.T) {
	onBoth(t, func(t *testing.T, db *testserver.Database) {
		db.Exec(t, `create table t (id int primary key, unseen int invisible default 5, n int,
			twice int as (n * 2) virtual, thrice int as (n * 3) stored, j json, `+
			either(db, "unique (j))", "index ((n + 1)), index ((cast(j as unsigned array))), index ((cast(j as char(9) array))))"))
		db.Exec(t, "alter table t add column later int default 9")
		f := follow(t, db.URL, "t")
		db.Exec(t, "insert into t (id, n) values (1, 1)", "update t set n = 2", "update t set later = 0", "delete from t")
		f.expect(t, `+t 1,5,1,2,3,\N,9`, `t 1,5,1,2,3,\N,9>1,5,2,4,6,\N,9`, `t 1,5,2,4,6,\N,9>1,5,2,4,6,\N,0`, `-t 1,5,2,4,6,\N,0`)
		db.Exec(t, "create table u (id int primary key, j json, "+either(db, "unique (j))", "index ((cast(j as unsigned array))))"))
		f = follow(t, db.URL, "u")
		db.Exec(t, "insert into u values (1, '[1]'), (2, '[2]')", "update u set id = id + 2")
		f.expect(t, "+u 1,[1]; +u 2,[2]", "u 1,[1]>3,[1]; u 2,[2]>4,[2]")
	})
}

func TestLabelThatTheCatalogCannotSpellIsReadBySnapshot(t *testing.T) {
	onBoth(t, func(t *testing.T, db *testserver.Database) {
		db.Exec(t, "create table t (v enum('plain', '🐸'))")
		f := follow(t, db.URL, "t")
		db.Exec(t, "insert into t values ('plain')", "insert into t values ('🐸')")
		f.expect(t, "+t plain", "reset t")
		equal(t, "rows", f.copy(t, f.tables[0]), []string{"plain", "🐸"})
	})
}
