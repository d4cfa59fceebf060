package conformance

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/bulkhead/bulkhead/internal/service"
	"github.com/bulkhead/bulkhead/internal/testserver"
)

const logItem = "item: {source: db, changes: log, " + declareItem + "}"

var postgres = []testserver.Engine{testserver.Postgres}

// slots counts the replication slots of the database.
func (d *db) slots() int {
	if d.engine != testserver.Postgres {
		return 0
	}
	return len(d.rows("select slot_name from pg_replication_slots where database = current_database()"))
}

func (d *db) tenItems() { d.exec(createItem, "insert into item select n, 'a', n from "+series(10)) }

func (p *project) isItem(d *db) {
	p.t.Helper()
	p.has("select id, name from item", d.rows("select id, name from item")...)
}

func TestLogIsKeptForTablesThatAreNotLoaded(t *testing.T) {
	on(t, servers, func(t *testing.T, d *db) {
		d.tenItems()
		d.exec("create table other (id integer primary key)")
		p := d.project(logItem, "other: {source: db, columns: {id: integer}}")
		p.load()
		d.exec("update item set name = 'b' where id < 4")
		var written []string
		if d.engine == testserver.Postgres {
			written = d.rows("select pg_current_wal_lsn()")
		}
		p.load("other")
		p.has("select count(*) from item where name = 'b'", "0")
		for _, lsn := range written {
			contains(t, d.rows("select confirmed_flush_lsn >= '"+lsn+"' from pg_replication_slots where database = current_database()"), "[t]")
		}
		p.open()
		p.reads(3)
		p.isItem(d)
		if left := p.inboxes("*/*"); len(left) != 1 {
			t.Errorf("after the changes are committed, the inbox has %q", left)
		}
	})
}

func TestLogRecoversFromWhatIsLost(t *testing.T) {
	on(t, servers, func(t *testing.T, d *db) {
		d.tenItems()
		p := d.project(logItem)
		p.load()
		for i, loss := range []struct {
			lose   func()
			notice string
		}{
			{func() { must(t, os.RemoveAll(p.path("warehouse.duckdb.inbox"))) }, "was not followed from"},
			{func() { must(t, os.WriteFile(p.inboxes("*/state.json")[0], []byte("{"), 0o600)) }, "was not followed from"},
			{func() { must(t, os.Truncate(p.inboxes("*/*-*")[0], 23)) }, "are damaged"},
			{func() {
				_, err := p.Detach(t.Context(), "db")
				if must(t, err); d.slots() > 0 || len(p.inboxes("*")) > 0 {
					t.Error("detach left a slot or an inbox")
				}
			}, "was not followed from"},
			{func() { // the warehouse is put back as it was before a load
				p.close()
				before, err := os.ReadFile(p.path("warehouse.duckdb"))
				must(t, err)
				p.open()
				p.load()
				p.close()
				must(t, os.WriteFile(p.path("warehouse.duckdb"), before, 0o600))
			}, "was not followed from"},
		} {
			d.exec(fmt.Sprintf("delete from item where id = %d", 1+i))
			d.exec(fmt.Sprintf("update item set name = 'v%d' where id = 10", i))
			p.behind("item", "2")
			loss.lose()
			p.open()
			contains(t, p.load().Notices, loss.notice)
			p.isItem(d)
		}
		if d.slots() > 1 {
			t.Errorf("there are %d slots", d.slots())
		}
	})
}

func TestOnlyDeletesThatTheLogTellsPassUnapproved(t *testing.T) {
	on(t, servers, func(t *testing.T, d *db) {
		fill := "insert into item select n, 'a', n from " + series(300)
		d.exec(createItem, fill)
		p := d.project(logItem)
		p.load()
		d.exec("delete from item where id > 150")
		p.load()
		d.exec("truncate item", "insert into item values (1, 'b', 1)")
		p.behind("item", "unknown")
		p.load()
		p.isItem(d)
		d.exec("delete from item", fill)
		p.load()
		d.exec("delete from item")
		if d.engine == testserver.Postgres {
			d.exec(endStream, "select pg_drop_replication_slot(slot_name)"+ownSlot)
		} else {
			must(t, os.Remove(p.inboxes("*/state.json")[0]))
		}
		contains(t, troubles(p.try(service.LoadOptions{})), "item (all):held")
	})
}

func TestAPurgedBinlogLeadsToAWholeRead(t *testing.T) {
	t.Parallel()
	server := testserver.New(t, testserver.MariaDB).Database(t)
	d := &db{t: t, engine: testserver.MariaDB, url: server.URL, server: server}
	d.run = d.session()
	d.tenItems()
	p := d.project(logItem)
	p.load()
	d.exec("delete from item where id = 1", "reset master", "update item set name = 'b' where id = 2")
	p.behind("item", "unknown")
	contains(t, p.load().Notices, "the server no longer has the log")
	p.isItem(d)
	d.exec("update item set name = 'c' where id = 3")
	p.reads(1)
}

func TestACopyHasItsOwnLogAndAMoveKeepsIt(t *testing.T) {
	on(t, servers, func(t *testing.T, d *db) {
		d.tenItems()
		p := d.project(logItem)
		p.load()
		p.close()
		copied := &project{t: t, folder: t.TempDir(), source: p.source, tables: p.tables}
		defer copied.close()
		must(t, os.CopyFS(copied.folder, os.DirFS(p.folder)))
		moved := filepath.Join(t.TempDir(), "moved")
		must(t, os.Rename(p.folder, moved))
		p.folder = moved
		p.open()
		copied.open()
		contains(t, copied.load().Notices, "drop the slots and publications whose names start with "+filepath.Base(p.inboxes("*")[0]))
		for _, name := range []string{"b", "c"} {
			d.exec("update item set name = '" + name + "' where id = 1")
			for _, each := range []*project{copied, p} {
				each.reads(1)
				each.isItem(d)
			}
		}
		if a, b := p.inboxes("*"), copied.inboxes("*"); len(a) != 1 || len(b) != 1 || filepath.Base(a[0]) == filepath.Base(b[0]) {
			t.Errorf("the inboxes are %q and %q", a, b)
		}
	})
}

func TestLookingMakesNothing(t *testing.T) {
	on(t, servers, func(t *testing.T, d *db) {
		d.tenItems()
		p := d.project(logItem)
		check, err := p.Check(t.Context())
		must(t, err)
		contains(t, check.Tables[0].Files[0].Rows, "10")
		p.try(service.LoadOptions{DryRun: true})
		p.behind("item", "unknown")
		if _, err := os.Stat(p.path("warehouse.duckdb.inbox")); err == nil || d.slots() > 0 {
			t.Errorf("an inbox or a slot was made (%v)", err)
		}
		p.load()
		d.exec("update item set name = 'b' where id = 1")
		p.try(service.LoadOptions{DryRun: true})
		p.reads(1)
	})
}

func TestValuesThatTheLogLeavesOut(t *testing.T) {
	on(t, postgres, func(t *testing.T, d *db) {
		d.exec("create table item (id integer primary key, n integer, body text, raw bytea, doc text)",
			"alter table item alter body set storage external, alter raw set storage external, alter doc set storage external",
			`insert into item select n, 1, repeat(E'a\\\t' || n, 3000), decode(repeat('00ff', 3000), 'hex'), repeat('{', 9000) from generate_series(1, 4) n`)
		p := d.project(`item: {source: db, changes: log, columns: {id: integer, n: integer, body: text, raw: blob}, key: id, checks: {small: n < 9}, threshold: 1}`,
			`sized: {source: db, from: item, changes: log, columns: {id: integer, n: integer, size: {type: integer, expr: length(doc)}}, key: id}`)
		same := func() {
			t.Helper()
			p.has("select id, n, md5(body), md5(raw) from item", d.rows("select id, n, md5(body), md5(raw) from item where n < 9")...)
		}
		p.load()
		d.exec("update item set n = 9 where id = 1", "update item set n = 2 where id = 2", "update item set id = 20 where id = 2",
			"update item set body = repeat('new', 3000) where id = 3", "update item set id = 2 where id = 3")
		p.reads(3, "item")
		same()
		d.exec("update item set n = 3 where id = 1")
		p.reads(1, "item")
		same()
		contains(t, p.load().Notices, `declare "doc" as text`)
		p.has("select id, n, size from sized", d.rows("select id, n, length(doc) from item")...)
	})
}

func TestATableWithoutIdentityIsRefusedAlone(t *testing.T) {
	on(t, postgres, func(t *testing.T, d *db) {
		d.tenItems()
		d.exec("create table bag (n integer)", "insert into bag values (1)")
		p := d.project(logItem, "bag: {source: db, changes: log, columns: {n: integer}}")
		check, err := p.Check(t.Context())
		must(t, err)
		contains(t, check.Findings, "REPLICA IDENTITY FULL")
		failed := troubles(p.try(service.LoadOptions{}))
		contains(t, failed["bag (all)"], "REPLICA IDENTITY FULL")
		p.isItem(d)
		d.exec("update bag set n = 2", "alter table bag replica identity full")
		p.reads(1)
	})
}

func TestARenamedTenantIsNotForgottenInSilence(t *testing.T) {
	on(t, postgres, func(t *testing.T, d *db) {
		d.tenItems()
		source := "{tenant_column: shop, tenants: {%s: {database: %q}}}"
		p := newProject(t, fmt.Sprintf(source, "north", d.url), "item: {source: db, changes: log, columns: {shop: text, id: integer}, key: [shop, id], fragment: {by: shop}}")
		p.load()
		old := filepath.Base(p.inboxes("*")[0])
		p.source = fmt.Sprintf(source, "south", d.url)
		p.open()
		load := p.try(service.LoadOptions{})
		contains(t, load.Notices, old)
		contains(t, troubles(load), "item north:failed: source db no longer lists the tenant north")
		p.has("select shop, count(*) from item group by 1", "north|10", "south|10")
	})
}

func TestCascadesThatNeverPauseDoNotStopTheLoad(t *testing.T) {
	on(t, []testserver.Engine{testserver.MariaDB}, func(t *testing.T, d *db) {
		d.exec("create table parent (id integer primary key)", "insert into parent select n from "+series(20_000),
			"create table item (id integer primary key, name text, foreign key (id) references parent (id) on delete cascade)",
			"insert into item select id, 'a' from parent")
		p := d.project(logItem, "parent: {source: db, changes: log, columns: {id: integer}, key: id}")
		writer, stop, stopped := d.session(), make(chan struct{}), make(chan error, 1)
		go func() {
			var err error
			for ; err == nil; _, err = writer(t.Context(), "delete from parent order by id limit 1") {
				select {
				case <-stop:
					stopped <- nil
					return
				default:
				}
			}
			stopped <- err
		}()
		for range 3 {
			p.load()
			p.has("select count(*) from item full join parent using (id) where item.id is null or parent.id is null", "0")
		}
		close(stop)
		must(t, <-stopped)
		p.load()
		p.isItem(d)
	})
}
