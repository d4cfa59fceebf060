package conformance

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/bulkhead/bulkhead/internal/service"
	"github.com/bulkhead/bulkhead/internal/testserver"
)

// isHeld checks that a dry run and a load agree on whether item's deletes await approval.
func (p *project) isHeld(want bool) {
	p.t.Helper()
	for _, dry := range []bool{true, false} {
		if got := troubles(p.try(service.LoadOptions{DryRun: dry})); (len(got) > 0) != want {
			p.t.Errorf("dry run %t: want held %t, got %q", dry, want, got)
		} else if want {
			contains(p.t, got, "item (all):held")
		}
	}
}

func TestATableThatIsMadeAgainAwaitsApproval(t *testing.T) {
	on(t, servers, func(t *testing.T, d *db) {
		fill := "insert into item select n, 'a', n from " + series(300)
		d.exec(createItem, fill)
		p := d.project(logItem)
		p.load()
		for _, empty := range []string{"delete from item", "truncate item"} {
			d.exec(empty)
			p.isHeld(false)
			d.exec(fill)
			p.load()
		}
		d.exec("drop table item", createItem)
		p.isHeld(true)
		p.isHeld(true)
		p.has("select count(*) from item", "300")
	})
}

func TestADetachedPartitionAwaitsApproval(t *testing.T) {
	on(t, postgres, func(t *testing.T, d *db) {
		d.exec(createItem+" partition by range (id)", "create table few partition of item for values from (0) to (5)",
			"create table many partition of item default", "insert into item select n, 'a', n from "+series(300))
		p := d.project(logItem)
		p.load()
		d.exec("truncate few")
		p.behind("item", "unknown")
		d.exec("alter table item detach partition many")
		p.isHeld(true)
	})
}

func TestACascadeDoesNotVouchForALaterDrop(t *testing.T) {
	on(t, []testserver.Engine{testserver.MariaDB}, func(t *testing.T, d *db) {
		create := "create table item (id integer primary key, name text, foreign key (id) references parent (id) on delete cascade)"
		d.exec("create table parent (id integer primary key)", "insert into parent select n from "+series(900), create, "insert into item select id, 'a' from parent")
		p := d.project(logItem)
		p.load()
		d.exec("delete from parent where id > 300")
		p.isHeld(false)
		d.exec("delete from parent where id = 1")
		p.behind("item", "unknown")
		d.exec("drop table item", create)
		p.isHeld(true)
	})
}

func TestWritesWhileThereWasNoBinlogAreFound(t *testing.T) {
	t.Parallel()
	server := testserver.New(t, testserver.MariaDB).Database(t)
	d := &db{t: t, engine: testserver.MariaDB, url: server.URL, server: server}
	d.run = d.session()
	d.tenItems()
	p := d.project(logItem)
	p.load()
	restart := func(settings ...string) {
		server.Server.Restart(t, settings...)
		d.run = d.session()
	}
	restart()
	d.exec("update item set name = 'b' where id = 1")
	p.reads(1)
	restart("skip-log-bin")
	d.exec("insert into item values (11, 'a', 11)")
	contains(t, troubles(p.try(service.LoadOptions{})), "[mysqld]\nlog_bin")
	restart()
	contains(t, p.load().Notices, "the server no longer has the log")
	p.isItem(d)
}

func TestAMovedWarehouseNeitherSharesNorForgetsASlot(t *testing.T) {
	on(t, postgres, func(t *testing.T, d *db) {
		d.tenItems()
		p := d.project(logItem)
		p.load()
		move := func() {
			p.close()
			moved := filepath.Join(t.TempDir(), "moved")
			must(t, os.Rename(p.folder, moved))
			p.folder = moved
		}
		next := &project{t: t, folder: p.folder, source: p.source, tables: p.tables}
		defer next.close()
		move()
		must(t, os.Mkdir(next.folder, 0o700))
		for _, each := range []*project{next, p} {
			each.open()
			each.load()
		}
		d.exec("update item set name = 'b' where id = 1")
		next.reads(1)
		p.reads(1)

		former := filepath.Base(p.inboxes("*")[0])
		move()
		must(t, os.RemoveAll(p.path("warehouse.duckdb.inbox")))
		p.open()
		contains(t, p.load().Notices, "names start with "+former)
	})
}
