package propose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/propose/names"
	"github.com/bulkhead/bulkhead/internal/suggest"
)

// TenantError says why a name cannot stand for the tenant.
type TenantError string

func (e TenantError) Error() string { return string(e) }

// Divide fragments the tables by a tenant, which is the name of a table or of a column. A table
// that has the tenant's column gets by. Any other gets via, by the shortest path of references
// to such a table, or else stays shared.
func (p *Proposal) Divide(tenant string) error {
	root, column, err := p.findTenant(tenant)
	if err != nil {
		return err
	}
	d := division{tables: map[string]*Table{}, hops: map[string]int{}}
	for _, t := range p.Tables {
		d.tables[t.Name] = t
		if ways := ownColumns(t, root, column); len(ways) > 0 {
			t.Fragment, d.hops[t.Name] = ways[0], 0
			t.Fragment.Others = ways[1:]
		}
	}
	for hops, grew := 1, true; grew; hops++ {
		grew = false
		for _, t := range p.Tables {
			if ways := d.ways(t); !t.Fragment.IsSet() && len(ways) > 0 && d.hops[ways[0].Table] < hops {
				t.Fragment.Via, d.hops[t.Name], grew = ways[0].Name, hops, true
			}
		}
	}
	for _, t := range p.Tables {
		d.explain(t)
		if len(t.Fragment.Others) > 0 {
			p.Warnings = append(p.Warnings, fmt.Sprintf("%s can get its tenant in several ways, and takes it from %s; the others are comments under its fragment",
				t.Name, cmp.Or(t.Fragment.Via, strings.Join(t.Fragment.By, ", "))))
		}
	}
	return nil
}

// findTenant gives the table with a row for each tenant, and the name of the tenant's column. It may find only one.
func (p *Proposal) findTenant(name string) (root *Table, column string, err error) {
	var known []string
	for _, t := range p.Tables {
		if known = append(known, t.Name); t.Name == name || root == nil && (strings.EqualFold(t.Name, name) || t.From == name) {
			root = t
		}
	}
	if root != nil && root.Key.Holds() {
		// Every table may have an id of its own, but a store_id is a store's.
		if key := root.Key.Columns; len(key) == 1 && names.IsAbout(key[0], root.Name) {
			column = key[0]
		}
		return root, column, nil
	}
	var keyed *Table
	for _, t := range p.Tables {
		for _, c := range t.Columns {
			if known = append(known, c.Name); !strings.EqualFold(c.Name, name) {
				continue
			}
			column = name
			if t.Key.Holds() && slices.Equal(t.Key.Columns, []string{c.Name}) && (keyed == nil || len(t.Name) < len(keyed.Name)) {
				keyed = t
			}
		}
	}
	switch {
	case column != "":
		return keyed, column, nil
	case root != nil:
		return nil, "", TenantError(fmt.Sprintf("the table %s has no key to name its tenants by; give --tenant one of its columns", root.Name))
	}
	slices.Sort(known)
	return nil, "", TenantError(fmt.Sprintf("--tenant takes a table or a column, and there is none called %q%s", name, suggest.Tail(name, slices.Compact(known))))
}

// ownColumns gives the ways in which a table's own columns name its tenant, the best first.
func ownColumns(t, root *Table, column string) []Fragment {
	if t == root {
		return []Fragment{{By: t.Key.Columns}}
	}
	var ways []Fragment
	for _, c := range t.Columns {
		if strings.EqualFold(c.Name, column) {
			ways = append(ways, Fragment{By: []string{c.Name}})
		}
	}
	for _, r := range ranked(t) {
		if root != nil && r.Table == root.Name && !slices.ContainsFunc(ways, func(f Fragment) bool { return slices.Equal(f.By, r.Columns) }) {
			ways = append(ways, Fragment{By: r.Columns})
		}
	}
	return ways
}

// ranked gives a table's references, with first the one that is likeliest to say whose a row is:
// one that is never null, then one within the key, then the one whose column comes first.
func ranked(t *Table) []Reference {
	rank := func(r Reference) []int {
		nullable, outside, first := 0, 0, len(t.Columns)
		for i, c := range t.Columns {
			if !slices.Contains(r.Columns, c.Name) {
				continue
			}
			if first = min(first, i); !slices.Contains(t.Key.Columns, c.Name) {
				outside = 1
				if !c.NotNull {
					nullable = 1
				}
			}
		}
		return []int{nullable, outside, first}
	}
	references := slices.DeleteFunc(slices.Clone(t.References), func(r Reference) bool { return r.Inactive })
	slices.SortStableFunc(references, func(a, b Reference) int { return slices.Compare(rank(a), rank(b)) })
	return references
}

// division is the tables by name, and how many references each fragmented one is from the tenant's column.
type division struct {
	tables map[string]*Table
	hops   map[string]int
}

// ways gives the references through which a table can get a tenant, the best first.
func (d division) ways(t *Table) []Reference {
	ways := slices.DeleteFunc(ranked(t), func(r Reference) bool {
		path := d.path(r.Table)
		return path == nil || slices.Contains(path, t.Name)
	})
	slices.SortStableFunc(ways, func(a, b Reference) int { return cmp.Compare(d.hops[a.Table], d.hops[b.Table]) })
	return ways
}

// path lists the tables from this one to the one with the tenant's column. It is nil for a shared table.
func (d division) path(name string) []string {
	t := d.tables[name]
	if !t.Fragment.IsSet() {
		return nil
	}
	i := slices.IndexFunc(t.References, func(r Reference) bool { return r.Name == t.Fragment.Via })
	if i < 0 {
		return []string{name}
	}
	return append([]string{name}, d.path(t.References[i].Table)...)
}

// explain says where a table's via leads, and offers the other ways.
func (d division) explain(t *Table) {
	if t.Fragment.Via == "" {
		return
	}
	for _, r := range d.ways(t) {
		path := d.path(r.Table)
		whose := "the " + strings.Join(d.tables[path[len(path)-1]].Fragment.By, ", ") + " of its " + strings.Join(path, " → ")
		if r.Name == t.Fragment.Via {
			t.Fragment.Comment = whose
		} else {
			t.Fragment.Others = append(t.Fragment.Others, Fragment{Via: r.Name, Comment: "or else " + whose})
		}
	}
}
