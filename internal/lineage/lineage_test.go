package lineage_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/engine"
	"github.com/bulkhead/bulkhead/internal/lineage"
)

const inputs = `sources: {drop: {files: in}}
tables:
  a: {source: drop, from: a.csv, columns: {shop: text, id: integer, other: text}, key: [shop, id], fragment: {by: [shop]}, history: true}
  b: {source: drop, from: b.csv, columns: {shop: text, id: integer, other: text}, fragment: {by: [shop]}}
  shared: {source: drop, from: c.csv, columns: {id: integer}}
`

// analyser returns a function that analyses the inputs, and more tables.
func analyser(t *testing.T) func(tables string) (*catalog.Catalog, *lineage.Graph, error) {
	t.Helper()
	db, err := engine.Open(t.Context(), engine.Options{})
	if err != nil {
		t.Fatal(err)
	}
	conn, err := db.Connect(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close(); db.Close() })
	return func(tables string) (*catalog.Catalog, *lineage.Graph, error) {
		cat, err := config.Parse("bulkhead.yaml", []byte(inputs+tables))
		if err != nil {
			t.Fatal(err)
		}
		graph, err := lineage.Analyse(t.Context(), conn, cat)
		return cat, graph, err
	}
}

func built(name, sql string) string {
	return fmt.Sprintf("  %s: {sql: %q, columns: {shop: text}, fragment: {by: [shop]}}\n", name, sql)
}

func TestWhichInputsChangeOneTenantOnly(t *testing.T) {
	analyse := analyser(t)
	for sql, want := range map[string]string{
		`from a`: "a",
		`select shop from a_history where valid_to is null`:                                     "a",
		`select shop, count(*) from a group by all`:                                             "a",
		`select a.shop from a join b on a.shop = b.shop and a.id = b.id`:                        "a b",
		`select a.shop from a left join b using (shop)`:                                         "a b",
		`select a.shop from a, b where b.shop = a.shop`:                                         "a b",
		`select shop from a union all select shop from b`:                                       "a b",
		`with x as (select shop as s from a) select s as shop from x`:                           "a",
		`select shop, sum(id) over (partition by shop) from a`:                                  "a",
		`select shop from a where exists (from b where b.shop = a.shop)`:                        "a b",
		`select shop from a join shared using (id)`:                                             "a",
		`select a.shop from a join b using (id)`:                                                "a",
		`select a.shop from a join b on a.shop = b.shop or a.id = b.id`:                         "a",
		`select a.shop from a join b on a.shop = b.other`:                                       "a",
		`select b.shop from a left join b on a.shop = b.shop`:                                   "",
		`select shop from a where id in (select id from b)`:                                     "a",
		`select x.shop from a x join a y using (id)`:                                            "",
		`select other as shop from a`:                                                           "",
		`select upper(shop) as shop from a`:                                                     "",
		`select * replace (other as shop) from a`:                                               "",
		`select max(shop) as shop from a`:                                                       "",
		`select shop, count(*) from a group by rollup (shop)`:                                   "",
		`select shop, row_number() over () from a`:                                              "",
		`select distinct on (id) shop from a`:                                                   "",
		`select shop from a limit 5`:                                                            "",
		`select shop from a where id > (select avg(id) from a)`:                                 "",
		`select shop from a where id < year(current_date)`:                                      "",
		`select shop from a union all select other from b`:                                      "a",
		`with a as (select other as shop from b) select shop from a`:                            "",
		`with recursive r as (select shop from a union select other from r, a) select * from r`: "",
	} {
		cat, graph, err := analyse(built("t", sql))
		if err != nil {
			t.Errorf("%s: %v", sql, err)
			continue
		}
		var got []string
		for input := range graph.Separable(cat.Table("t")) {
			got = append(got, input.Name)
		}
		if slices.Sort(got); strings.Join(got, " ") != want {
			t.Errorf("%s: proved for %q, want %q", sql, got, want)
		}
	}
}

func TestTablesComeAfterTheirInputs(t *testing.T) {
	_, graph, err := analyser(t)(built("last", "from first, b") + built("first", "from a; -- done") + built("alone", "select 'x' as shop"))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, stage := range graph.Stages() {
		for _, table := range stage {
			got = append(got, table.Name)
		}
		got = append(got, "|")
	}
	if want := "a b shared alone | first | last |"; strings.Join(got, " ") != want {
		t.Errorf("the stages are %v, want %s", got, want)
	}
}

func TestMistakesNameTheirCause(t *testing.T) {
	analyse := analyser(t)
	for tables, want := range map[string]string{
		built("t", "from sharde"):                   "did you mean shared?",
		built("t", "from b_history"):                `give "b" history: true`,
		built("t", "from main.a"):                   "write the table's name alone",
		built("t", "from read_csv('a.csv')"):        `the table function "read_csv"`,
		built("t", "delete from a"):                 "exactly one SELECT",
		built("t", "from a; from b"):                "exactly one SELECT",
		built("t", "select\nfrom where"):            "is not valid in its line 2",
		built("t", "select $1"):                     "has a parameter",
		built("t", "from u") + built("u", "from t"): `reads "u", which reads "t"`,
	} {
		if _, _, err := analyse(tables); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", tables, err, want)
		}
	}
}
