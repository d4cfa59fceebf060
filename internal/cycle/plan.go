package cycle

import (
	"slices"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/staging"
)

// read is a table to read, or some of its parts.
type read struct {
	table *catalog.Table
	parts staging.Parts
}

// plan chooses what to read: the tables and fragments that were asked for, and
// all that they refer to. A parent is read after its children, so that no row
// that was read can refer to one that came too late to be.
func plan(cat *catalog.Catalog, tables, fragments []string) []read {
	var some staging.Parts
	if len(fragments) > 0 {
		some = staging.Parts{}
		for _, f := range fragments {
			some[f] = true
		}
	}

	// whole says whether all of a chosen table is read, or only the fragments that were asked for.
	whole := map[*catalog.Table]bool{}
	var choose func(t *catalog.Table, all bool)
	choose = func(t *catalog.Table, all bool) {
		_, separable := t.PartColumns()
		all = all || !separable
		if was, chosen := whole[t]; chosen && (was || !all) {
			return
		}
		whole[t] = all
		for _, r := range t.References {
			choose(r.Parent, all || !staysInTenant(r))
		}
	}
	for _, t := range cat.Tables {
		if slices.Contains(tables, t.Name) || len(tables) == 0 && mayHold(t, fragments) {
			choose(t, some == nil)
		}
	}

	var reads []read
	for _, group := range slices.Backward(cat.Components(func(*catalog.Reference) bool { return true })) {
		for _, t := range group {
			if all, chosen := whole[t]; all {
				reads = append(reads, read{table: t})
			} else if chosen {
				reads = append(reads, read{t, some})
			}
		}
	}
	return reads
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
