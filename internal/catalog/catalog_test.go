package catalog_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/catalog"
)

func TestLimits(t *testing.T) {
	for _, c := range []struct {
		text, shown    string
		allowed, total int64
	}{
		{"0", "0", 0, 10},
		{" 007 ", "7", 7, 0},
		{"0%", "0%", 0, 10},
		{"0.5 %", "0.5%", 0, 199},
		{".5%", ".5%", 1, 200},
		{"29%", "29%", 29, 100}, // in floating point, 0.29 × 100 is less than 29
		{"100%", "100%", math.MaxInt64 - 1, math.MaxInt64 - 1},
	} {
		limit, err := catalog.ParseLimit(c.text)
		if err != nil || limit.String() != c.shown || limit.Exceeded(c.allowed, c.total) || !limit.Exceeded(c.allowed+1, c.total) {
			t.Errorf("%q is %v (%v), and should allow just %d of %d", c.text, limit, err, c.allowed, c.total)
		}
	}
	if limit, err := catalog.ParseLimit("Unlimited"); err != nil || limit.Exceeded(math.MaxInt64, 0) {
		t.Errorf("unlimited is %v (%v)", limit, err)
	}
	for _, text := range []string{"", "-1", "1.5", "100.01%", "-1%", "%", "1e2%", "1/2%", "9223372036854775808"} {
		if _, err := catalog.ParseLimit(text); err == nil || !strings.Contains(err.Error(), "unlimited") {
			t.Errorf("%q: got %v, want an error that says what to write", text, err)
		}
	}
}

func TestComponentsPutParentsFirst(t *testing.T) {
	var c catalog.Catalog
	for _, name := range []string{"task", "staff", "team", "site"} {
		c.Tables = append(c.Tables, &catalog.Table{Name: name})
	}
	refer := func(child, parent string, warn bool) {
		table := c.Table(child)
		table.References = append(table.References, &catalog.Reference{Child: table, Parent: c.Table(parent), Warn: warn})
	}
	refer("task", "task", false)
	refer("task", "staff", false)
	refer("staff", "team", false)
	refer("team", "staff", false)
	refer("team", "site", false)
	refer("site", "task", true)
	for warnings, want := range map[bool]string{false: "[site][staff team][task]", true: "[task staff team site]"} {
		var got string
		for _, group := range c.Components(func(r *catalog.Reference) bool { return warnings || !r.Warn }) {
			var names []string
			for _, table := range group {
				names = append(names, table.Name)
			}
			got += fmt.Sprint(names)
		}
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestTenantColumnsFollowVia(t *testing.T) {
	type columns = []*catalog.Column
	land, shop, id := &catalog.Column{Name: "land", FromPath: true}, &catalog.Column{Name: "shop"}, &catalog.Column{Name: "id"}
	own := &catalog.Column{Name: "own", FromPath: true}
	by := func(key columns, by ...*catalog.Column) *catalog.Table {
		return &catalog.Table{Key: key, Fragment: catalog.Fragmentation{By: by}}
	}
	via := func(parent *catalog.Table, key ...*catalog.Column) *catalog.Table {
		return &catalog.Table{Key: key, Fragment: catalog.Fragmentation{Via: &catalog.Reference{Parent: parent, Columns: key}}}
	}
	for want, table := range map[string]*catalog.Table{
		"shared true, tenant [] false, part [] false":              via(by(columns{id}), id),
		"shared false, tenant [] false, part [] false":             via(by(columns{id}, land), id),
		"shared false, tenant [land shop] true, part [land] false": by(nil, land, shop),
		"shared false, tenant [own] true, part [own] true":         via(via(by(columns{id, land}, land), id, shop), id, own),
		"shared false, tenant [own] false, part [own] false":       via(by(columns{land, id}, land, shop), own, id),
	} {
		tenant, whole := table.TenantColumns()
		part, names := table.PartColumns()
		got := fmt.Sprintf("shared %t, tenant %v %t, part %v %t", table.Shared(), catalog.Names(tenant), whole, catalog.Names(part), names)
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestSettingsFillWhatIsUnsaid(t *testing.T) {
	got := catalog.Settings{Nulls: []string{}, Decimal: ","}.Over(catalog.Settings{Nulls: []string{"NA"}, Decimal: ".", HeaderRow: 3})
	if len(got.Nulls) != 0 || got.Decimal != "," || got.HeaderRow != 3 {
		t.Errorf("got %+v", got)
	}
}

func TestSecretIsNeverPrinted(t *testing.T) {
	source := catalog.Source{Database: "password", Tenants: []catalog.Tenant{{Database: "password"}}}
	if text := fmt.Sprintf("%v %+[1]v %#[1]v %q", source, source.Database); strings.Contains(text, "password") {
		t.Error(text)
	}
}
