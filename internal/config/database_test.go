package config

import (
	"fmt"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/catalog"
)

func TestDatabaseURLs(t *testing.T) {
	t.Setenv("PASSWORD", "s3,cret")
	for spelled, want := range map[string]string{
		"postgres://ann:${PASSWORD}@db/x": "postgres://ann:s3,cret@db/x",
		"PostgreSQL://a,b/X":              "postgresql://a,b/X",
		"mariadb://db/x":                  "mariadb://db/x",
		"sqlite:data/../shop.db":          "sqlite:/project/shop.db",
		"sqlite:///srv/shop.db":           "sqlite:/srv/shop.db",
	} {
		cat := mustParse(t, fmt.Sprintf("sources: {s: {database: %q}}\ntables: {t: {source: s, columns: {id: integer}}}", spelled))
		mustEqual(t, spelled, string(cat.Sources[0].Database), want)
		mustEqual(t, "defaults", fmt.Sprintln(cat.Tables[0].From, cat.Sources[0].Settings.Nulls == nil, cat.Unconnectable), "t true <nil>\n")
	}
}

func TestAnUnsetURLOnlyStopsConnecting(t *testing.T) {
	cat := mustParse(t, "sources: {s: {database: '${BULKHEAD_TEST_UNSET}'}}\ntables: {t: {source: s, changes: log, columns: {id: integer}}}")
	mustEqual(t, "url", string(cat.Sources[0].Database), "${BULKHEAD_TEST_UNSET}")
	mustEqual(t, "error", fmt.Sprint(cat.Unconnectable),
		project+":1:25: the environment variable BULKHEAD_TEST_UNSET is not set, or is empty; set it, or write the value here")
}

func TestResolvesDatabaseAndSQLTables(t *testing.T) {
	cat := mustParse(t, `sources:
  sis: {tenant_column: org, parallel: 3, timeout: 5s, retries: 0, tenants: {A: {database: "mysql://db/a"}}}
x-t: &t {source: sis, columns: {org: text, id: integer}, key: [org, id]}
tables:
  a: {<<: *t, from: sales.Order, changes: {cursor: seen}, hidden: true, refresh: {measure: sum(id)}}
  b: {<<: *t, changes: {cursor: id, overlap: 7, reconcile: 1h}}
  c: {<<: *t, changes: {cursor: seen, overlap: 1m}}
  d: {sql: from a, columns: {id: integer}, key: id, history: true}
`)
	s, a, d := cat.Sources[0], cat.Table("a"), cat.Table("d")
	mustEqual(t, "source", fmt.Sprint(s.Parallel, s.Timeout, s.Retries), "3 5s 0")
	mustEqual(t, "tenants", s.Tenants, []catalog.Tenant{{Name: "A", Database: "mysql://db/a"}})
	mustEqual(t, "a", fmt.Sprintln(a.From, a.Changes, a.Hidden, a.Measure.SQL, a.Column("org").FromPath), "sales.Order cursor true sum(id) true\n")
	mustEqual(t, "cursors", []catalog.Cursor{a.Cursor, cat.Table("b").Cursor, cat.Table("c").Cursor}, []catalog.Cursor{
		{Column: "seen", OverlapTime: 5 * time.Minute, OverlapNumber: 1000, Reconcile: 24 * time.Hour},
		{Column: "id", OverlapTime: 5 * time.Minute, OverlapNumber: 7, Reconcile: time.Hour},
		{Column: "seen", OverlapTime: time.Minute, OverlapNumber: 1000, Reconcile: 24 * time.Hour},
	})
	mustEqual(t, "sql", d.SQL, catalog.Expression{SQL: "from a", At: at(8, 12)})
	mustEqual(t, "d", fmt.Sprintln(d.Source == nil, d.Changes, d.History), "true snapshot true\n")
}
