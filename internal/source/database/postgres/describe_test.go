package postgres

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/source/database"
	"github.com/bulkhead/bulkhead/internal/testserver"
)

func TestTablesHaveKeysAndTypes(t *testing.T) {
	db := newDatabase(t, `create schema shop; create domain price as numeric(7,2); create domain fee as price;
		create table shop.store (b int, a int, primary key (a, b)) partition by list (a);
		create table shop.store_1 partition of shop.store for values in (1);
		create table sale (id bigint, gone int, a int not null, b int2, code text unique, fee fee, n numeric, wide numeric(39,0),
			primary key (id) include (a), unique (id), unique (b, a), constraint at_store foreign key (a, b) references shop.store);
		alter table sale drop gone;
		create unique index on sale (a) where b > 0; create unique index on sale (lower(code));
		create table old_sale () inherits (sale); create view sales as select * from sale`)
	tables, err := connect(t, db.URL, 0).Tables(t.Context())
	check(t, err)
	equal(t, list(tables, " ", qualified), `"public"."sale" "shop"."store"`)
	sale := tables[0]
	equal(t, list(sale.Columns, ", ", func(c database.Column) string { return c.Name + " " + c.Type.String() }),
		"id bigint, a integer, b integer, code text, fee decimal(7,2), n text, wide text")
	equal(t, sale.Columns[1], database.Column{Name: "a", Native: "integer", Type: catalog.Type{Kind: catalog.Integer}, NotNull: true})
	equal(t, len(sale.Key)+len(sale.Uniques)+len(sale.Identity), 0) // old_sale may repeat them
	db.Exec(t, "drop table old_sale")
	sale = describe(t, connect(t, db.URL, 0), "sale")
	equal(t, sale.Key, []string{"id"})
	equal(t, sale.Uniques, [][]string{{"b", "a"}, {"code"}})
	equal(t, sale.ForeignKeys, []database.ForeignKey{
		{Name: "at_store", Columns: []string{"a", "b"}, ParentSchema: "shop", Parent: "store", ParentColumns: []string{"a", "b"}},
	})
	equal(t, tables[1].Identity, []string{"a", "b"})
}

func TestDescribeFindsNamesAsUsersWriteThem(t *testing.T) {
	c := connect(t, newDatabase(t, `create schema "My Shop"; create table "My Shop"."it's ""x""\" (); create table "Order" ();
		create table item (); create table "a.b" (); create sequence counter`).URL, 0)
	for written, want := range map[string]string{
		`My Shop.it's "x"\`: `it's "x"\`, "Order": "Order", `public."Order"`: "Order", "ITEM": "item", "Public.Item": "item", "a.b": "a.b",
	} {
		equal(t, describe(t, c, written).Name, want)
	}
	for _, name := range []string{"order", "counter", "a.b.c.d", `"`, "", "nowhere.item", "item; select 1"} {
		if _, err := c.Describe(t.Context(), name); !errors.Is(err, database.ErrNoTable) {
			t.Errorf("%q gave %v", name, err)
		}
	}
}

func TestVersionChangesWithWhatTheLogDoesNotShow(t *testing.T) {
	db := newDatabase(t, `create type mood as enum ('sad'); create type pair as (m mood);
		create table t (id int primary key, n int, p pair[]) partition by list (id); create table t1 partition of t for values in (1)`)
	c := connect(t, db.URL, 0)
	for _, step := range []struct {
		statement string
		changes   bool
	}{
		{"insert into t values (1, 1); analyze t; create index on t (n); grant select on t to public", false},
		{"alter table t alter n type int using n + 1", true},
		{"alter table t drop n, add n int", true},
		{"alter type mood rename value 'sad' to 'blue'", true},
		{"alter type pair add attribute x int", true},
		{"alter table t detach partition t1; delete from t1; alter table t attach partition t1 for values in (1)", true},
		{"create table t2 partition of t for values in (2)", true},
		{"drop table t2", true},
	} {
		before := describe(t, c, "t").Version
		db.Exec(t, step.statement)
		if changed := describe(t, c, "t").Version != before; changed != step.changes {
			t.Errorf("%s: changed is %t", step.statement, changed)
		}
	}
}

func TestErrorsNeverShowThePassword(t *testing.T) {
	db := newDatabase(t)
	withPassword := func(password string) string { return strings.Replace(db.URL, testserver.Password, password, 1) }
	for url, words := range map[string]string{
		withPassword("hunter2"):                                        "password authentication failed",
		withPassword("hunter2%zz"):                                     "percent-encoded",
		withPassword("hunter2") + "&connect_timeout=hunter2":           "cannot be read",
		strings.Replace(db.URL, db.Name, "absent", 1):                  `database "absent" does not exist`,
		strings.Replace(db.URL, "disable", "require&sslrootcert=x", 1): "open x",
	} {
		_, err := Connect(t.Context(), database.Options{URL: catalog.Secret(url)})
		mustFail(t, err, false, words)
		if text := err.Error(); strings.Contains(text, "hunter2") || strings.Contains(text, testserver.Password) {
			t.Errorf("the password is in: %v", err)
		}
	}
	config, err := parseURL(strings.Replace(db.URL, "postgres:", "PostgreSQL:", 1))
	check(t, err)
	equal(t, config.Database, db.Name)
	for _, password := range []string{"a@hunter2", "12/hunter2", "a/hunter2", "a?hunter2", "a#hunter2"} {
		config, err := parseURL(withPassword(password))
		if !errors.Is(err, errBadURL) && config.Password != password {
			t.Errorf("%s was misread, with host %s and database %s", password, config.Host, config.Database)
		}
	}
}

func TestSilenceAndCutsAreTransient(t *testing.T) {
	db := newDatabase(t, "create table t as select generate_series(1, 100000) n")
	proxy := db.Server.Proxy(t)
	c := connect(t, db.URLThrough(proxy), time.Minute)
	table := describe(t, c, "t")
	s := begin(t, c)
	proxy.CutAfter(50_000)
	mustFail(t, s.Copy(t.Context(), database.Rows{Table: table}, table.Columns, &strings.Builder{}), true, "connection was lost")
	check(t, s.Close())

	proxy.Hang()
	_, err := Connect(t.Context(), database.Options{URL: catalog.Secret(db.URLThrough(proxy)), Timeout: 100 * time.Millisecond})
	mustFail(t, err, true, "did not answer")
}
