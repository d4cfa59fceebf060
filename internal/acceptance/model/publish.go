package model

import (
	"maps"
	"slices"
)

func (m *Model) publish() {
	leaving := map[string]map[string]*Stored{}
	for _, t := range m.Tables {
		leaving[t.Name] = t.replace()
	}
	untilStill(func() (changed bool) {
		for _, t := range m.Tables {
			for _, row := range t.Warehouse {
				for _, ref := range t.References {
					key, parent := row.Values.Tuple(ref.Columns), m.Table(ref.Table)
					if old := leaving[ref.Table][key]; old != nil && !ref.Warn && parent.Warehouse[key] == nil {
						parent.Warehouse[key], old.Retained, changed = old, true, true
					}
				}
			}
		}
		return changed
	})
	for _, t := range m.Tables {
		t.countWarehouse()
	}
}

// replace makes each published fragment its valid image rows, and returns the rows that left it.
func (t *State) replace() (leaving map[string]*Stored) {
	leaving = map[string]*Stored{}
	for key, row := range t.Warehouse {
		switch {
		case !t.publishes(row.Fragment):
		case t.Key != nil && slices.ContainsFunc(t.byKey[key], func(r *Row) bool { return !t.publishes(r.Fragment) }):
			row.Retained = true
		default:
			leaving[key] = row
			delete(t.Warehouse, key)
		}
	}
	for _, r := range t.Image {
		if r.Valid() && t.publishes(r.Fragment) {
			t.Warehouse[r.Key] = &Stored{Values: r.Values, Fragment: r.Fragment, file: r.File, tenant: r.tenant}
		}
	}
	return leaving
}

func (t *State) countWarehouse() {
	for key, row := range t.Warehouse {
		f := t.fragment(row.Fragment)
		f.Stored++
		if row.Retained {
			f.Retained++
		}
		if valid := t.validRow(key); valid != nil {
			t.fragment(valid.Fragment).Present++
		}
	}
	maps.DeleteFunc(t.Fragments, func(_ string, f *Fragment) bool { return f.Rows+f.Stored == 0 && f.State != Failed })
}
