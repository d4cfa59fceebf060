package staging

import (
	"maps"
	"slices"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/engine"
	"github.com/bulkhead/bulkhead/internal/report"
)

// staleRows fills {stale_rows} and {heirs}. It is empty if the table has no stale rows.
type staleRows vars

func stageStale(s *session, t *Table, labels *labels, tableVars vars) staleRows {
	fragments := fragmentsWhere(t, labels, func(_ string, f *Fragment) bool { return f.Warehouse.Stale > 0 })
	v := vars{}
	if len(fragments) > 0 {
		v["stale_rows"], _ = s.stage("stale_rows", vars{"fragments": engine.Numbers(fragments)}, tableVars)
		v["heirs"], _ = s.stage("heirs", v, tableVars)
	}
	return staleRows(v)
}

// staleRows stages the table's stale rows, once in a cycle.
func (w *Work) staleRows(t *table) vars {
	if t.stale == nil {
		t.stale = stageStale(w.session, t.stored, w.labels, t.vars)
	}
	return vars(t.stale)
}

// countLosses works out what publishing each fragment would take out of the warehouse.
func (w *Work) countLosses(t *table) {
	var approvals bool
	for _, f := range t.stored.Fragments {
		// Losses that the last cycle let through have been shown, and are over.
		if t.touched || f.State == report.Published {
			f.Losses = Losses{}
		}
		approvals = approvals || f.Warehouse.Approved > 0
	}
	if !t.touched || len(w.staleRows(t)) == 0 {
		return
	}
	// An approval is for the deletion at hand, not for a later one of a key that has come back.
	if approvals && w.exec("lapse_approvals", w.staleRows(t), t.vars) > 0 {
		for _, l := range fragmentsWhere(t.stored, w.labels, func(_ string, f *Fragment) bool { return f.Warehouse.Approved > 0 }) {
			t.dirty[l] = true
		}
		w.countWarehouse(t, w.now.Cycle-1)
	}

	scopes := []vars{w.staleRows(t), t.vars}
	losing := map[label][]int32{}
	var frag label
	var unit int32
	var gone, approved bool
	var rows int64
	w.query("count_losses", scopes, []any{&frag, &unit, &gone, &approved, &rows}, func() {
		losing[frag] = append(losing[frag], unit)
		// A key that an appended line deletes is not gone from a snapshot.
		if gone && !approved && len(t.rules.Shared.Identity) == 0 {
			w.fragment(t, frag).Losses.Deletes += rows
		}
	})
	w.query("count_replacements", scopes, []any{&frag, &rows}, func() { w.fragment(t, frag).Losses.Replacements = rows })
	if !t.rules.keyed() {
		for _, f := range t.stored.Fragments {
			f.Losses.Deletes = max(0, min(f.Losses.Deletes, f.Warehouse.keys()-f.Image.Rows))
		}
	}
	w.shareErrors(t, losing)
}

// keys is how many rows count towards max_deletes.
func (c WarehouseCounts) keys() int64 { return c.Rows - c.Retained - c.Approved }

// shareErrors counts each error in (none) that has no readable key against the
// fragments that would lose rows from its file: it may be one of those rows.
func (w *Work) shareErrors(t *table, losing map[label][]int32) {
	delete(losing, labelNone)
	if none := t.stored.Fragments[catalog.None]; none == nil || none.Image.Errors == 0 || len(losing) == 0 {
		return
	}
	errors := map[int32]int64{}
	var id int32
	var rows int64
	w.query("count_keyless_errors", []vars{t.vars}, []any{&id, &rows}, func() { errors[id] = rows })

	units := map[int32]*unit{}
	inPart := map[string][]int32{}
	for _, u := range t.stored.units {
		if units[u.ID] = u; errors[u.ID] > 0 {
			inPart[u.Part] = append(inPart[u.Part], u.ID)
		}
	}
	for frag, from := range losing {
		suspects := map[int32]bool{}
		for _, id := range from {
			if errors[id] > 0 {
				suspects[id] = true
			}
			// A file that is gone may have been sent again under another name.
			if u := units[id]; u != nil && u.Gone && !t.rules.Shared.Appends {
				for _, successor := range inPart[u.Part] {
					suspects[successor] = true
				}
			}
		}
		losses := &w.fragment(t, frag).Losses
		losses.SharedUnits = slices.Sorted(maps.Keys(suspects))
		for id := range suspects {
			losses.SharedErrors += errors[id]
		}
	}
}
