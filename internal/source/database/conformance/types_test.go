package conformance

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/report"
	"github.com/bulkhead/bulkhead/internal/testserver"
)

// sample is a value at a source, and what it must become. A want that starts with ! is a type error, with that spelling.
type sample struct{ native, literal, declared, want string }

const uuid = "123e4567-e89b-12d3-a456-426614174000"

var everywhere = []sample{
	{"integer", "-2147483648", "integer", "-2147483648"},
	{"bigint", "9223372036854775807", "bigint", "9223372036854775807"},
	{"bigint", "2147483648", "integer", "!2147483648"},
	{"decimal(7,2)", "-0.5", "decimal(7,2)", "-0.50"},
	{"decimal(7,3)", "12.345", "decimal(5,2)", "!12.345"},
	{"double precision", "0.1", "double", "0.1"},
	{"double precision", "1.7976931348623157e308", "double", "1.7976931348623157e+308"},
	{"boolean", "true", "boolean", "true"},
	{"text", "'tab\tline\nŽ😀'", "text", "tab\tline\nŽ😀"},
	{"text", "''", "text", ""},
	{"varchar(20)", "'31.01.2024'", `date, format: "%d.%m.%Y"`, "2024-01-31"},
	{"varchar(20)", "'1,234'", "integer", "!1,234"},
	{"varchar(40)", "'" + uuid + "'", "uuid", uuid},
	{"date", "'1000-01-01'", "date", "1000-01-01"},
	{"time(6)", "'09:30:00.25'", "time", "09:30:00.25"},
	{"json", `'[1]'`, "json", "[1]"},
}

var ofMySQL = []sample{
	{"tinyint(1)", "2", "integer", "2"},
	{"tinyint(1)", "-1", "integer", "-1"},
	{"tinyint(1)", "2", "boolean", "!2"},
	{"int unsigned", "4000000000", "bigint", "4000000000"},
	{"bigint unsigned", "18446744073709551615", "decimal(20,0)", "18446744073709551615"},
	{"date", "'0000-00-00'", "date", "!0000-00-00"},
	{"datetime", "'0000-00-00 00:00:00'", "timestamp", testserver.Null}, // listed under nulls
	{"datetime(6)", "'2024-01-31 09:30:00.000001'", "timestamp", "2024-01-31 09:30:00.000001"},
	{"timestamp(3) null", "from_unixtime(1706693400.25)", "timestamptz", "2024-01-31 09:30:00.25+00"},
	{"float", "0.1", "double", "0.1"},
	{"blob", "x'005cff'", "blob", `\x00\x5C\xFF`},
	{"enum('a','b')", "'b'", "text", "b"},
	{"varchar(9) character set latin1", "'é€'", "text", "é€"},
	{"bit(3)", "b'101'", "integer", "5"},
	{"timestamp null", "from_unixtime(1704065400)", "timestamp", "2024-01-01 00:30:00"},
	{"year", "2024", "integer", "2024"},
	{"time", "'-838:59:59'", "time", "!-838:59:59"},
}

var samples = map[testserver.Engine][]sample{
	testserver.MySQL: ofMySQL, testserver.MariaDB: ofMySQL,
	testserver.Postgres: {
		{"timestamp", "'infinity'", "timestamp", "!infinity"},
		{"timestamp", "'infinity'", "text", "infinity"},
		{"numeric", "'NaN'", "decimal(9,2)", "!NaN"},
		{"numeric", "'NaN'", "double", "nan"},
		{"numeric", "1.2300", "decimal(5,2)", "1.23"},
		{"numeric", "123456.7", "decimal(5,2)", "!123456.7"},
		{"numeric(38,0)", strings.Repeat("9", 38), "decimal(38,0)", strings.Repeat("9", 38)},
		{"timestamptz", "'2024-01-31 10:30:00.25+01'", "timestamptz", "2024-01-31 09:30:00.25+00"},
		{"timestamp", "'2024-01-31 09:30:00.000001'", "timestamp", "2024-01-31 09:30:00.000001"},
		{"date", "'0044-03-15 BC'", "date", "!0044-03-15 BC"},
		{"bit(3)", "B'101'", "integer", "5"},
		{"varbit", "B'101'", "text", "101"},
		{"timestamptz", "'2024-07-01 00:30:00.25+02'", "timestamp", "2024-07-01 00:30:00.25"},
		{"timestamptz", "'2024-01-01 00:00+01'", "date", "2024-01-01"},
		{"real", "0.1", "double", "0.1"},
		{"bytea", `'\x005cff'`, "blob", `\x00\x5C\xFF`},
		{"uuid", "'" + uuid + "'", "uuid", uuid},
		{"jsonb", `'{"a":"\\"}'`, "json", `{"a": "\\"}`},
		{"integer[]", "'{1,2}'", "text", "{1,2}"},
		{"text", `E'\\N\b'`, "text", "\\N\b"},
	},
	sqlite: {
		{"integer", "'many'", "integer", "!many"},
		{"integer", "1.5", "integer", "!1.5"},
		{"integer", "x'3132'", "integer", `!\x3132`},
		{"real", "3", "integer", "3"},
		{"real", "0.1 + 0.2", "decimal(5,2)", "!0.30000000000000004"},
		{"real", "9e999", "double", "inf"},
		{"boolean", "2", "boolean", "!2"},
		{"datetime", "'soon'", "timestamp", "!soon"},
		{"datetime", "1706693400", "bigint", "1706693400"},
		{"timestamp", "'2024-01-31T10:30:00+01:00'", "timestamptz", "2024-01-31 09:30:00+00"},
		{"text", "cast(x'61ff' as text)", "text", `!a\xff`},
		{"text", "x'c5bd'", "text", "Ž"},
		{"blob", "x'005cff'", "blob", `\x00\x5C\xFF`},
		{"blob", `'\x41'`, "blob", `\x5Cx41`},
		{"", "9007199254740993", "text", "9007199254740993"},
	},
}

// Each sample has a column, and a row that is null elsewhere. The rows are there
// for the first read, and are inserted again for the cursor and the log to bring.
func TestEveryTypeReadsTheSameInEveryMode(t *testing.T) {
	on(t, engines, func(t *testing.T, d *db) {
		all := slices.Concat(everywhere, samples[d.engine])
		var natives, declared, shown []string
		for i, s := range all {
			kind, format, _ := strings.Cut(s.declared, ", ")
			natives = append(natives, fmt.Sprintf("c%d %s", i, s.native))
			declared = append(declared, strings.Replace(fmt.Sprintf("c%d: {type: %q, %s}", i, kind, format), ", }", "}", 1))
			shown = append(shown, fmt.Sprintf("c%d::varchar", i))
		}
		if d.isMySQL() {
			d.exec("set sql_mode = ''", "set names utf8mb4", "alter database character set utf8mb4")
		}
		d.exec("create table item (id integer primary key, rev integer, " + strings.Join(natives, ", ") + ")")
		p := d.project(d.byEachMode(`timezone: Europe/Berlin, nulls: ["0000-00-00 00:00:00"], threshold: unlimited, key: id, columns: {id: integer, ` + strings.Join(declared, ", ") + "}")...)
		for _, first := range []int{0, 100} {
			for i, s := range all {
				d.exec(fmt.Sprintf("insert into item (id, rev, c%d) values (%d, %[2]d, %s)", i, first+i, s.literal))
			}
			if load := p.load(); first > 0 && load.Cycle.RowsRead != int64(len(all)*(len(d.modes())+1)+1) {
				t.Errorf("%d rows were read: not only the snapshot was read whole", load.Cycle.RowsRead)
			}
		}
		for _, mode := range d.modes() {
			got := map[string]string{}
			for _, row := range p.rows("select id, coalesce(" + strings.Join(shown, ", ") + ") from by_" + mode) {
				id, value, _ := strings.Cut(row, "|")
				got[id] = value
			}
			must(t, p.Errors(t.Context(), report.ErrorFilter{Table: "by_" + mode}, func(e report.ErrorRow) error {
				got[e.Values["id"]] = "!" + e.Values[strings.TrimPrefix(e.Rules[0], "type:")]
				return nil
			}))
			for i, s := range all {
				if whole, later := got[fmt.Sprint(i)], got[fmt.Sprint(100+i)]; whole != s.want || later != s.want {
					t.Errorf("by %s, the %s %s as %s is first %q and then %q, want %q", mode, s.native, s.literal, s.declared, whole, later, s.want)
				}
			}
		}
	})
}
