package propose

import (
	"errors"
	"strings"
	"testing"
)

// tables makes a proposal from lines like "rental inventory customer?": a table,
// and those that it refers to. A reference with ? may be null.
func tables(lines ...string) *Proposal {
	p := &Proposal{}
	for _, line := range lines {
		words := strings.Fields(line)
		t := &Table{Name: words[0], Columns: []*Column{{Name: "id"}}, Key: Key{Columns: []string{"id"}}}
		for _, word := range words[1:] {
			parent, nullable := strings.CutSuffix(word, "?")
			t.Columns = append(t.Columns, &Column{Name: parent + "_id", NotNull: !nullable})
			t.References = append(t.References, Reference{Name: parent, Columns: []string{parent + "_id"}, Table: parent})
		}
		p.Tables = append(p.Tables, t)
	}
	return p
}

func TestDivide(t *testing.T) {
	p := tables(
		"payment rental customer", "note note? reply? payment", "reply note", "rental staff? inventory customer",
		"customer store", "inventory film store", "staff store staff?", "store staff", "film",
	)
	if err := p.Divide("Store"); err != nil {
		t.Fatal(err)
	}
	want := map[string]string{
		"store": "id", "staff": "store_id", "inventory": "store_id", "customer": "store_id", "film": "",
		"rental":  "inventory customer staff", // never null, then first
		"payment": "customer rental",          // shortest
		"note":    "payment",                  // the others would go round in a circle
		"reply":   "note",
	}
	for _, table := range p.Tables {
		got := strings.Join(table.Fragment.By, ",") + table.Fragment.Via
		for _, other := range table.Fragment.Others {
			got += " " + other.Via
		}
		if got != want[table.Name] {
			t.Errorf("%s: got %q, want %q", table.Name, got, want[table.Name])
		}
	}
}

func TestDivideRefusesATableWithoutAKey(t *testing.T) {
	p := tables("store")
	p.Tables[0].Key = Key{}
	if _, ok := errors.AsType[TenantError](p.Divide("store")); !ok {
		t.Error("the table was taken for the tenant")
	}
}
