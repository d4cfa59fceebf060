package cycle

import (
	"slices"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/lineage"
	"github.com/bulkhead/bulkhead/internal/source"
)

// choice is a table to read, or some of its parts.
type choice struct {
	table *catalog.Table
	parts source.Parts
}

// step is what is listed at one moment: a table of files, or the tables of a database.
type step []choice

func (s step) source() *catalog.Source { return s[0].table.Source }

// plan chooses what to read: the tables and fragments that were asked for, and all that they refer to or are built from.
func plan(cat *catalog.Catalog, graph *lineage.Graph, tables, fragments []string) []step {
	var some source.Parts
	if len(fragments) > 0 {
		some = source.Parts{}
		for _, f := range fragments {
			some[f] = true
		}
	}

	// whole says whether all of a chosen table is read, or only the fragments that were asked for.
	whole := map[*catalog.Table]bool{}
	var choose func(t *catalog.Table, all bool)
	choose = func(t *catalog.Table, all bool) {
		_, separable := t.PartColumns()
		all = all || !separable && t.Source != nil
		if was, chosen := whole[t]; chosen && (was || !all) {
			return
		}
		whole[t] = all
		for _, in := range graph.Inputs(t) {
			choose(in.Table, all || !graph.Separable(t)[in.Table])
		}
		for _, r := range t.References {
			choose(r.Parent, all || !staysInTenant(r))
		}
	}
	for _, t := range cat.Tables {
		if asked(t, tables, fragments) {
			choose(t, some == nil)
		}
	}

	var steps []step
	for _, group := range slices.Backward(cat.Components(func(*catalog.Reference) bool { return true })) {
		for _, t := range group {
			all, chosen := whole[t]
			if !chosen || t.Source == nil {
				continue
			}
			c := choice{table: t}
			if !all {
				c.parts = some
			}
			if i := slices.IndexFunc(steps, func(s step) bool { return s.source() == t.Source }); i >= 0 && t.Source.HasDatabase() {
				steps[i] = append(steps[i], c)
			} else {
				steps = append(steps, step{c})
			}
		}
	}
	return childrenFirst(steps)
}

// Reach returns the tables of sources that a cycle with these options reads.
func Reach(cat *catalog.Catalog, graph *lineage.Graph, o Options) (tables []*catalog.Table) {
	for _, c := range slices.Concat(plan(cat, graph, o.Tables, o.Fragments)...) {
		tables = append(tables, c.table)
	}
	return tables
}

// childrenFirst puts each step after those that refer to it, unless they form a
// loop, so that no row that was read can refer to one that came too late to be.
func childrenFirst(steps []step) (ordered []step) {
	for len(steps) > 0 {
		next := max(0, slices.IndexFunc(steps, func(parent step) bool {
			return !slices.ContainsFunc(steps, func(child step) bool { return child[0].table != parent[0].table && child.refersTo(parent) })
		}))
		ordered = append(ordered, steps[next])
		steps = slices.Delete(steps, next, next+1)
	}
	return ordered
}

func (s step) refersTo(other step) bool {
	for _, c := range s {
		for _, r := range c.table.References {
			if slices.ContainsFunc(other, func(o choice) bool { return o.table == r.Parent }) {
				return true
			}
		}
	}
	return false
}

// asked reports whether a table is one of those named or, if none is, can have one of the fragments.
func asked(t *catalog.Table, tables, fragments []string) bool {
	return slices.Contains(tables, t.Name) || len(tables) == 0 && mayHold(t, fragments)
}

// mayHold reports whether a table can have one of the fragments. No fragments means any.
func mayHold(t *catalog.Table, fragments []string) bool {
	return len(fragments) == 0 || slices.ContainsFunc(fragments, func(f string) bool { return t.Shared() == (f == catalog.All) })
}

// staysInTenant reports whether a reference can only lead to a row of the same fragment.
func staysInTenant(r *catalog.Reference) bool {
	own, _ := r.Child.TenantColumns()
	theirs, _ := r.Parent.TenantColumns()
	return slices.EqualFunc(own, theirs, func(child, parent *catalog.Column) bool {
		i := slices.Index(r.Parent.Key, parent)
		return i >= 0 && r.Columns[i] == child
	})
}
