package acceptance

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/bulkhead/bulkhead/internal/service"
)

const buyersAndOrders = `tables:
  buyer:
    source: drop
    from: "{shop}/buyer.csv"
    columns: {shop: text, id: integer, rank: integer}
    key: [shop, id]
    fragment: {by: [shop]}
    history: true
    checks: {ranked: rank < 9}
  sale:
    source: drop
    from: "{shop}/sale.csv"
    columns: {shop: text, id: integer, buyer: integer, amount: integer}
    key: [shop, id]
    fragment: {by: [shop]}
    references: {buyer: {columns: [shop, buyer], table: buyer}}
    threshold: 1
`

// Each gives the columns shop, a and b. Some can be run for one tenant, and the others must not be.
var builtQueries = map[string]string{
	"joined":    `select shop, b.id as a, s.amount as b from buyer b join sale s using (shop) where s.buyer = b.id`,
	"outer":     `select b.shop, b.id as a, s.amount as b from buyer b left join sale s on s.shop = b.shop and s.buyer = b.id`,
	"full":      `select shop, b.id as a, s.id as b from buyer b full join (select * replace (buyer as id) from sale) s using (shop, id)`,
	"summed":    `select shop, count(*) as a, sum(amount) as b from sale group by shop`,
	"idle":      `select shop, id as a, rank as b from buyer b where not exists (from sale s where s.shop = b.shop and s.buyer = b.id)`,
	"united":    `select shop, rank as a, 0 as b from buyer union select shop, amount, 0 from sale`,
	"across":    `select b.shop, b.id as a, s.amount as b from buyer b join sale s on s.buyer = b.id`,
	"ranked":    `select shop, id as a, rank() over (order by amount) as b from sale`,
	"top":       `select shop, id as a, amount as b from sale order by amount desc, shop, id limit 3`,
	"above":     `select shop, id as a, amount as b from sale where amount > (select avg(amount) from sale)`,
	"versions":  `select shop, version_id as a, (valid_to is null)::integer as b from buyer_history`,
	"twice":     `select shop, a, sum(b) as b from "outer" group by all`,
	"and_again": `select t.shop, t.a, s.b from twice t join summed s on s.shop = t.shop`,
}

// Whatever the history, a built table is its SQL run on what is published, and a history is what was published.
func TestBuiltTablesAndHistoriesFollowWhatIsPublished(t *testing.T) {
	t.Parallel()
	configuration := buyersAndOrders
	for _, name := range slices.Sorted(maps.Keys(builtQueries)) {
		configuration += fmt.Sprintf("  %s: {sql: %q, columns: {shop: text, a: integer, b: integer}, fragment: {by: [shop]}}\n", name, builtQueries[name])
	}
	p, random := newProject(t, configuration), rand.New(rand.NewPCG(1, 2))
	shops := []string{"A", "B", "C"}
	send := func(shop, table string) {
		lines := []string{map[string]string{"buyer": "id,rank", "sale": "id,buyer,amount"}[table]}
		for id := 1; id <= 4; id++ {
			switch {
			case random.IntN(5) == 0:
			case table == "buyer":
				lines = append(lines, fmt.Sprintf("%d,%d", id, []int{1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 9}[random.IntN(12)]))
			default:
				lines = append(lines, fmt.Sprintf("%d,%d,%d", id, 1+random.IntN(3), random.IntN(5)))
			}
		}
		p.write(shop+"/"+table+".csv", lines...)
	}
	for _, shop := range shops {
		p.write(shop+"/buyer.csv", "id,rank", "1,1", "2,1")
		p.write(shop+"/sale.csv", "id,buyer,amount", "1,1,1", "2,1,2")
	}
	p.load()
	p.write("A/buyer.csv", "id,rank", "2,1") // its sales are held, and retain buyer 1

	published := map[string][]string{} // by the time of the cycle
	var retained int64
	for range 9 {
		at := p.now.Format("2006-01-02 15:04:05")
		for _, table := range p.load().Tables {
			for _, f := range table.Fragments {
				retained += f.RetainedRows
			}
		}
		for name, query := range builtQueries {
			p.same(name, p.query(`from "`+name+`"`), p.query(query))
		}
		published[at] = p.query("from buyer")
		for range 1 + random.IntN(2) {
			send(shops[random.IntN(3)], []string{"buyer", "sale"}[random.IntN(2)])
		}
	}
	for at, rows := range published {
		p.same("the buyers at "+at, p.query(fmt.Sprintf(
			"select shop, id, rank from buyer_history where valid_from <= '%[1]s' and coalesce(valid_to > '%[1]s', true)", at)), rows)
	}
	p.same("versions that go on unchanged", p.query(`select a.version_id from buyer_history a join buyer_history b using (shop, id, rank)
		where a.valid_to = b.valid_from`), nil)
	if retained == 0 {
		t.Error("no row was ever retained")
	}
}

func TestABuiltTableRetainsARowWithoutSeeingIt(t *testing.T) {
	t.Parallel()
	p := newProject(t, `tables:
  item: {source: drop, from: item.csv, columns: {id: integer, price: integer}, key: [id], history: true}
  offer:
    sql: select id, price from item
    columns: {id: integer, price: integer}
    references: {item: {columns: [id], table: item}}
    checks: {cheap: price < 10}
  listed: {sql: select id from item, columns: {id: integer}}
  offered: {sql: "select item.id from offer join item using (id)", columns: {id: integer}}
`)
	p.write("item.csv", "id,price", "1,1", "2,2")
	p.load()

	// The offers are held, and keep item 2, which only the stage after theirs sees.
	p.write("item.csv", "id,price", "1,11")
	p.load()
	p.load()
	p.same("items", p.query("select id from item"), []string{"1", "2"})
	p.same("current versions", p.query("select id from item_history where valid_to is null"), []string{"1", "2"})
	p.same("listed", p.query("from listed"), []string{"1"})
	p.same("offered", p.query("from offered"), []string{"1", "2"})

	// It comes back, and no row moves in the warehouse.
	p.write("item.csv", "id,price", "1,11", "2,2")
	p.load()
	p.same("listed", p.query("from listed"), []string{"1", "2"})

	p.write("item.csv", "id,price", "1,1")
	p.loadWith(service.LoadOptions{Tables: []string{"offer"}})
	for _, table := range []string{"item", "offer", "listed", "offered"} {
		p.same(table, p.query("select id from "+table), []string{"1"})
	}
}
