package conformance

import (
	"context"
	"errors"
	"testing"

	"github.com/bulkhead/bulkhead/internal/report"
	"github.com/bulkhead/bulkhead/internal/service"
)

func (d *db) byTime(options string) *project {
	d.exec("create table item (id integer primary key, name varchar(50), at " + d.timestamp() + ")")
	return d.project("item: {source: db, changes: {cursor: at" + options + "}, " + declareItem + "}")
}

func TestCursorLosesNothingAtItsEdge(t *testing.T) {
	on(t, engines, func(t *testing.T, d *db) {
		p := d.byTime("")
		p.load()
		d.exec("insert into item values (1, 'old', '2020-01-01 00:00:00'), (2, 'last', '2024-01-31 10:00:00'), (3, 'none', null), (4, 'future', '2999-01-01 00:00:00')")
		p.load()
		d.exec("insert into item values (5, 'the same value', '2024-01-31 10:00:00'), (6, 'in the overlap', '2024-01-31 09:55:00')", "update item set name = 'still none' where id = 3")
		p.reads(5)
		p.has("select id, name from item", d.rows("select id, name from item")...)

		// A read does not wait for an open transaction, and the next one has its rows.
		open := d.session()
		open.exec(t, "begin", "insert into item values (7, 'slow', '2024-01-31 10:01:00')")
		if d.engine != sqlite {
			d.exec("insert into item values (8, 'quick', '2024-01-31 10:02:00')")
		}
		p.load()
		open.exec(t, "commit")
		p.load()
		p.has("select id, name from item", d.rows("select id, name from item")...)
	})
}

func TestReconciliationFindsWhatACursorMisses(t *testing.T) {
	on(t, engines, func(t *testing.T, d *db) {
		p := d.byTime("")
		d.exec("insert into item values (1, 'a', '2020-01-01 00:00:00'), (2, 'b', '2020-01-01 00:00:00'), (3, 'c', '2024-01-01 00:00:00')")
		p.load()
		d.exec("delete from item where id = 1", "update item set name = 'z' where id = 2", "insert into item values (4, 'late', '2021-01-01 00:00:00')")
		p.load()
		p.has("select id, name from item", "1|a", "2|b", "3|c")
		p.tables[0] = "item: {source: db, changes: {cursor: at, reconcile: 1ms}, " + declareItem + "}"
		p.open()
		p.behind("item", "unknown")
		p.load()
		p.has("select id, name from item", "2|z", "3|c", "4|late")
	})
}

func TestLoadIsStoppedAmongRowsOfOneCursorValue(t *testing.T) {
	on(t, engines, func(t *testing.T, d *db) {
		p := d.byTime(", overlap: 0")
		d.exec("insert into item values (0, 'first', '2024-01-01 00:00:00')")
		p.load()
		d.exec("insert into item select n, 'x', '2024-02-01 00:00:00' from " + series(50_000))
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		_, err := p.Load(ctx, service.LoadOptions{Progress: func(at report.Progress) {
			if at.Rows > 20_000 {
				stop()
			}
		}})
		if !errors.Is(err, context.Canceled) {
			t.Fatalf("the load ended with %v", err)
		}
		p.open()
		p.load()
		p.has("select count(*), count(distinct id) from item", "50001|50001")
	})
}

func TestCursorFindsAndHealsADuplicateKey(t *testing.T) {
	on(t, engines, func(t *testing.T, d *db) {
		d.exec(createItem, "insert into item values (1, 'a', 1), (2, 'b', 2)")
		p := d.project(d.byEachMode("columns: {name: text}, key: name")...)
		p.load()
		d.exec("insert into item values (3, 'a', 3)")
		held := troubles(p.try(service.LoadOptions{}))
		for _, mode := range d.modes() {
			contains(t, held["by_"+mode+" (all)"], "held: 2 errors")
		}
		d.exec("update item set name = 'c', rev = 4 where id = 3")
		p.load()
		p.mirrors(d, "name")
	})
}

func TestCursorOfDatesAndOfText(t *testing.T) {
	on(t, engines, func(t *testing.T, d *db) {
		d.exec("create table item (id integer primary key, name varchar(50), day date, price decimal(6,2))",
			"insert into item values (1, '9', '2020-01-01', -7.5), (2, '10', '2024-01-31', -2.5)")
		p := d.project(
			"by_day: {source: db, from: item, changes: {cursor: day}, "+declareItem+"}",
			"by_price: {source: db, from: item, changes: {cursor: price, overlap: 0}, "+declareItem+"}",
			"by_name: {source: db, from: item, changes: {cursor: name, overlap: 0}, "+declareItem+"}")
		p.try(service.LoadOptions{})
		d.exec("insert into item values (3, '11', '2024-01-30', -2.5)")
		failed := troubles(p.try(service.LoadOptions{}))
		p.has("select id from by_day intersect select id from by_price", "1", "2", "3")
		if d.engine == sqlite { // where text is ordered only if it spells a time
			p.has("select id from by_name", "1", "2", "3")
		} else {
			contains(t, failed["by_name (all)"], "choose a column of numbers, dates or timestamps")
		}
	})
}

func TestCursorFollowsARowThatChangesItsTenant(t *testing.T) {
	on(t, engines, func(t *testing.T, d *db) {
		d.tenItems()
		p := d.project(d.byEachMode("columns: {name: text, id: integer}, key: [name, id], fragment: {by: name}")...)
		p.load()
		d.exec("update item set name = 'b', rev = 11 where id = 1")
		p.load()
		p.mirrors(d, "id, name")
	})
}
