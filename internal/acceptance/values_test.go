package acceptance

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/report"
)

func quoted(text string) string { return `"` + strings.ReplaceAll(text, `"`, `""`) + `"` }

// spellings has, for each type, what the source says and what a reader then gets; and what the type cannot hold.
var spellings = map[string]struct {
	good map[string]string
	bad  []string
}{
	"text":    {good: map[string]string{"007": "007", "a,  \"b\" \nč😀": "a,  \"b\" \nč😀", strings.Repeat("é", 70_000): strings.Repeat("é", 70_000)}},
	"boolean": {map[string]string{"true": "true", "FALSE": "false", "1": "true"}, []string{"2", "maybe"}},
	"integer": {map[string]string{"-2147483648": "-2147483648", "2.0": "2", "+007": "7"}, []string{"2147483648", "1.5", "0x1F", "1_000"}},
	"bigint": {map[string]string{"9223372036854775807": "9223372036854775807", "-9223372036854775808": "-9223372036854775808"},
		[]string{"9223372036854775808"}},
	"double":        {map[string]string{"0.10": "0.1", "1.7976931348623157E308": "1.7976931348623157e+308"}, []string{"1e999", "one"}},
	"decimal(4,2)":  {map[string]string{"-99.99": "-99.99", "5": "5.00", "1.500": "1.50"}, []string{"12.345", "100"}},
	"decimal(9,2)":  {map[string]string{"9999999.99": "9999999.99"}, []string{"10000000"}},
	"decimal(18,0)": {map[string]string{"-999999999999999999": "-999999999999999999"}, []string{"0.5"}},
	"decimal(38,2)": {map[string]string{"-123456789012345678901234567890123456.7": "-123456789012345678901234567890123456.70"}, []string{"0.001"}},
	"date":          {map[string]string{"2024-02-29": "2024-02-29", "0001-01-01": "0001-01-01"}, []string{"2024-02-30", "2024-01-31 09:30:00"}},
	"time":          {map[string]string{"23:59:59.999999": "23:59:59.999999", "09:30": "09:30:00"}, []string{"25:00:00", "09:30:00.0000001"}},
	"timestamp": {map[string]string{"1969-12-31 23:59:59.000001": "1969-12-31T23:59:59.000001"},
		[]string{"2024-01-31 09:30:00+05", "2024-01-31 09:61:00"}},
	"timestamptz": {map[string]string{"2024-01-31 09:30:00+01:00": "2024-01-31T08:30:00Z"}, []string{"2024-13-31T09:30:00Z"}},
	"uuid": {map[string]string{
		"FFFFFFFF-0000-4000-8000-00000000000A": "ffffffff-0000-4000-8000-00000000000a",
		"00000000-0000-0000-0000-000000000001": "00000000-0000-0000-0000-000000000001",
	}, []string{"ffffffff"}},
	"json": {map[string]string{`{"a": [12345678901234567.890, null]}`: `{"a": [12345678901234567.890, null]}`}, []string{`{"a":`}},
	"blob": {good: map[string]string{"plain": "plain"}},
}

// Each good value comes twice: in a valid row, and in one that a check rejects, which must show it as it was spelled.
func TestEveryTypeKeepsItsValues(t *testing.T) {
	t.Parallel()
	types := slices.Sorted(maps.Keys(spellings))
	for _, kind := range catalog.KindNames {
		if !slices.ContainsFunc(types, func(name string) bool { return strings.Split(name, "(")[0] == kind }) {
			t.Errorf("no values of the type %s are tried", kind)
		}
	}
	var header, columns, lines, published, rejected []string
	for i, name := range types {
		column := fmt.Sprint("c", i)
		header, columns = append(header, column), append(columns, fmt.Sprintf("%s: %q", column, name))
		add := func(ok bool, spelled string) (id int) {
			lines = append(lines, fmt.Sprintf("%d,%t,%s%s%s", len(lines), ok, strings.Repeat(",", i), quoted(spelled), strings.Repeat(",", len(types)-1-i)))
			return len(lines) - 1
		}
		for spelled, typed := range spellings[name].good {
			published = append(published, fmt.Sprint(add(true, spelled), strings.Repeat(",", i+1), typed, strings.Repeat(",", len(types)-1-i)))
			rejected = append(rejected, fmt.Sprintf("%d [check:ok] %s=%s", add(false, spelled), column, spelled))
		}
		for _, spelled := range spellings[name].bad {
			rejected = append(rejected, fmt.Sprintf("%d [type:%s] %[2]s=%s", add(true, spelled), column, spelled))
		}
	}
	p := newProject(t, "tables: {t: {source: drop, from: t.csv, key: id, threshold: unlimited, checks: {ok: ok}, columns: "+
		mapping(append([]string{"id: integer", "ok: boolean"}, columns...))+"}}")

	// The second time, the rows come in another order, and none has changed.
	for range 2 {
		p.write("t.csv", append([]string{"id,ok," + strings.Join(header, ",")}, lines...)...)
		p.load()
		p.close()
		p.same("published", p.query("select * exclude (ok) from t"), published)
		var got []string
		for _, row := range p.errors(report.ErrorFilter{}) {
			for _, column := range header {
				if spelled, ok := row.Values[column]; !ok || spelled != "" {
					got = append(got, fmt.Sprintf("%s %v %s=%s", row.Values["id"], row.Rules, column, spelled))
				}
			}
		}
		p.same("errors", got, rejected)
		slices.Reverse(lines)
	}
	cycles, err := p.service().History(t.Context(), 1)
	p.must(err)
	if c := cycles[0]; c.RowsRead == 0 || c.RowsAdded+c.RowsRemoved != 0 {
		t.Errorf("the same rows, sent again, gave %+v", c)
	}
}

// Each name serves as a table, a column, a rule and a tenant.
func TestAwkwardNames(t *testing.T) {
	for _, name := range []string{"order", `it's "x"; --`, "a.b c?", "Čačak 学校", "{rows} %s $1 \\", "rowid", "head", "k0", "null"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			text, err := json.Marshal(name)
			check, err2 := json.Marshal(quoted(name) + " <> 'bad'")
			if err != nil || err2 != nil {
				t.Fatal(err, err2)
			}
			p := newProject(t, fmt.Sprintf(`
tables:
  %[1]s:
    source: drop
    from: "{tenant}/parent.csv"
    columns: {tenant: text, %[1]s: text, version: integer}
    key: [tenant, %[1]s]
    unique: [[version, %[1]s]]
    checks: {%[1]s: %[2]s}
    fragment: {by: [tenant]}
  child:
    source: drop
    from: child.csv
    columns: {tenant: text, %[1]s: text}
    references: {%[1]s: {columns: [tenant, %[1]s], table: %[1]s}}
    fragment: {via: %[1]s}
`, text, check))
			q := quoted(name)
			p.write(name+"/parent.csv", q+",version", "a,1", "b,1")
			p.write("child.csv", "tenant,"+q, q+",a")
			p.load()
			p.write(name+"/parent.csv", q+",version", "b,2", "bad,1")
			p.write("child.csv", "tenant,"+q, q+",bad")
			p.allow(name, name, "1")
			p.same("fragments", fragmentLines(p.load()), []string{
				fmt.Sprintf(fragmentLine, name, name, "published", 2, 1, 0, 0, 2, 1, 1.0),
				fmt.Sprintf(fragmentLine, "child", name, "held", 1, 1, 0, 0, 1, 0, 1.0),
			})
			p.same("rows", p.query(fmt.Sprintf("select tenant, %s, version from %[1]s", q)), []string{name + ",a,1", name + ",b,2"})
			p.same("errors", errorLines(p.errors(report.ErrorFilter{Fragment: name})), []string{
				fmt.Sprintf(errorLine, name, name, name+"/parent.csv", 3, []string{"check:" + name}, "[]"),
				fmt.Sprintf(errorLine, "child", name, "child.csv", 2, []string{"reference:" + name}, "[]"),
			})
		})
	}
}

func TestDeepChain(t *testing.T) {
	t.Parallel()
	const depth = 10_000
	p := newProject(t, `
tables:
  link:
    source: drop
    from: link.csv
    columns: {id: integer, previous: integer, side: text not null}
    key: [id]
    references: {previous: {columns: [previous], table: link}}
    fragment: {by: [side]}
    thresholds: {chain: unlimited}
`)
	// The chain starts at root, and one row of the fragment end hangs from its last link.
	step := func(root, end, want string) {
		t.Helper()
		p.writeRows("link.csv", "id,previous,side\n"+root+"\n"+end, depth, func(id int) string { return fmt.Sprintf("%d,%d,chain", id, id-1) })
		var got []string
		for _, f := range p.load().Tables[0].Fragments {
			got = append(got, fmt.Sprintf("%s %s errors=%d rows=%d retained=%d", f.Fragment, f.State, f.Errors, f.PublishedRows, f.RetainedRows))
		}
		p.same("fragments", got, strings.Split(want, "; "))
	}
	const whole = "chain published errors=0 rows=10001 retained=0; end published errors=0 rows=1 retained=0"
	step("0,,chain", "-1,10000,end", whole)
	step("0,-5,chain", "-1,10000,end", "chain published errors=10001 rows=10001 retained=10001; end held errors=1 rows=1 retained=0")
	step("0,-5,chain", "-1,,end", "chain published errors=10001 rows=0 retained=0; end published errors=0 rows=1 retained=0")
	step("0,10000,chain", "-1,10000,end", whole)
}
