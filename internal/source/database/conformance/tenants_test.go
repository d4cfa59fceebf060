package conformance

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/service"
	"github.com/bulkhead/bulkhead/internal/testserver"
)

const declareShopItem = "columns: {shop: text, id: integer, name: text}, key: [shop, id], fragment: {by: shop}"

func TestATenantThatHangsFailsAlone(t *testing.T) {
	on(t, servers, func(t *testing.T, d *db) {
		far := newDB(t, d.engine)
		d.tenItems()
		far.tenItems()
		proxy := far.server.Server.Proxy(t)
		source := fmt.Sprintf("{tenant_column: shop, tenants: {far: {database: %q, nulls: [NA]}, near: {database: %q}}", far.server.URLThrough(proxy), d.url)
		p := newProject(t, source+"}", d.byEachMode(declareShopItem)...)
		p.load()
		for _, each := range []*db{d, far} {
			each.exec("update item set name = 'NA', rev = 11 where id = 1")
		}
		proxy.Hang()
		p.try(service.LoadOptions{Fragments: []string{"near"}})
		p.source = source + ", timeout: 3s, retries: 0}"
		p.open()
		d.exec("update item set name = 'b', rev = 12 where id = 2")
		failed := troubles(p.try(service.LoadOptions{}))
		for _, mode := range d.modes() {
			contains(t, failed["by_"+mode+" far"], "failed: source db, tenant far: ")
			p.has("select shop, name from by_"+mode+" where id < 3", "far|a", "far|a", "near|NA", "near|b")
		}
		proxy.Resume()
		proxy.CutAfter(200) // the first try fails, and the second does not
		p.source = source + "}"
		p.open()
		p.load()
		for _, mode := range d.modes() {
			p.has("select shop, name from by_"+mode+" where id = 1", "far|NULL", "near|NA")
		}
	})
}

func TestTenantsOfEveryKindShareASource(t *testing.T) {
	t.Parallel()
	lite, server := newDB(t, sqlite), newDB(t, testserver.Postgres)
	lite.exec(createItem, "insert into item values (1, '', 1)")
	server.exec(createItem, "insert into item values (2, 'b', 1)")
	source := fmt.Sprintf("{tenant_column: shop, tenants: {lite: {database: %q}, server: {database: %q}, drop: {files: drop}}}", lite.url, server.url)
	p := newProject(t, source, "thing: {source: db, from: item.csv, "+declareShopItem+"}")
	must(t, os.Mkdir(p.path("drop"), 0o700))
	must(t, os.WriteFile(p.path("drop/item.csv"), []byte("id,name\n3,\n"), 0o600))
	p.load()
	p.has("from thing", "drop|3|NULL", "lite|1|", "server|2|b")
	p.behind("thing", "0")
	p.reads(0)

	lite.exec("drop table item")
	server.exec("delete from item")
	contains(t, troubles(p.try(service.LoadOptions{})), "map[thing lite:failed: ")
	p.has("select shop from thing", "drop", "lite")

	// The tenant sends files from now on.
	p.source = strings.Replace(source, fmt.Sprintf("database: %q", lite.url), "files: drop", 1)
	p.open()
	p.load()
	p.has("select shop, id from thing", "drop|3", "lite|3")
}

func TestCheckNamesWhatIsWrong(t *testing.T) {
	on(t, engines, func(t *testing.T, d *db) {
		d.tenItems()
		p := d.project(
			"absent: {source: db, "+declareItem+"}",
			"typo: {source: db, from: item, columns: {nmae: text}}",
			"cursor: {source: db, from: item, changes: {cursor: revv}, "+declareItem+"}",
			`measured: {source: db, from: item, changes: {cursor: rev}, refresh: {measure: "sum(weight)"}, `+declareItem+"}")
		check, err := p.Check(t.Context())
		must(t, err)
		for _, want := range []string{"no such table", `(is it "name"?)`, "did you mean rev", "weight"} {
			contains(t, check.Findings, want)
		}
		p.source = fmt.Sprintf("{database: %q, retries: 0}", strings.Replace(d.url+"x", "bulkhead:", "nobody:", 1))
		p.open()
		contains(t, troubles(p.try(service.LoadOptions{})), "typo (all):failed: source db: ")
	})
}
