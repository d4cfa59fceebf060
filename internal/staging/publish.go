package staging

import (
	"strconv"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/engine"
	"github.com/bulkhead/bulkhead/internal/gate"
	"github.com/bulkhead/bulkhead/internal/report"
)

// Delta says how a cycle changed the warehouse.
type Delta struct {
	Added, Removed int64
	Changes        []report.StateChange
	Emptied        []report.Target // fragments that lost their last row, and so leave the status
}

// publication is a table's part in Publish.
type publication struct {
	*table
	stopped   []label
	fates     string // the staged fates of its stale rows, if any has one
	leaving   int64  // how many of them would leave with no row in their place
	replacing bool   // some of them give way to another row with their key
	admitting bool   // some pending rows enter
}

// Publish makes each published fragment its valid image rows, and records the decisions.
func (w *Work) Publish(decisions gate.Decisions) (Delta, error) {
	var delta Delta
	for _, t := range w.tables {
		if p := t.publication; p != nil {
			w.closeVersions(p)
			delta.Removed += w.dismiss(p)
			if len(t.dirty) > 0 {
				delta.Added += w.countWarehouse(t, w.now.Cycle)
			}
			if len(t.dirty) > 0 || len(t.intake.gone) > 0 {
				w.forgetGoneUnits(t)
			}
		}
		w.record(t, decisions, &delta)
	}
	return delta, w.err
}

// admit lets the published fragments' pending rows in, keeps the others' out,
// and works out the fates of stale rows.
func (w *Work) admit(t *table, decisions gate.Decisions) *publication {
	p := &publication{table: t}
	var holdBack, letIn []label
	var mayLeave bool
	for name, f := range t.stored.Fragments {
		l := w.labels.number(name)
		if !decisions.Publishes(report.Target{Table: t.Name, Fragment: name}) {
			p.stopped = append(p.stopped, l)
			if f.Image.Pending > 0 && t.dirty[l] {
				holdBack = append(holdBack, l)
			}
			continue
		}
		if f.Image.Pending > 0 {
			letIn, t.dirty[l] = append(letIn, l), true
		}
		mayLeave = mayLeave || f.Warehouse.Stale > 0 || t.dirty[l] || f.State != report.Published
	}
	// Staged first, as it tells pending rows from published ones.
	if mayLeave && len(w.staleRows(t)) > 0 {
		v := vars{"stopped": engine.Numbers(p.stopped), "own_fragment": strconv.FormatBool(t.Fragment.Via == nil)}
		if fates, n := w.stage("fates", v, w.staleRows(t), t.vars); n > 0 {
			p.fates = fates
			w.eachFate(p, func(f fated) {
				if f.fate == "leaves" {
					p.leaving += f.rows
				}
				p.replacing = p.replacing || f.fate == "replaced"
			})
		}
	}
	if len(holdBack) > 0 {
		w.exec("hold_back", vars{"fragments": engine.Numbers(holdBack)}, t.vars)
	}
	if p.admitting = len(letIn) > 0; p.admitting {
		w.exec("let_in", vars{"fragments": engine.Numbers(letIn)}, t.vars)
	}
	return p
}

// fated is some rows that meet one fate.
type fated struct {
	fate         string
	stands, frag label
	sound        bool // they are valid image rows
	rows         int64
}

// eachFate counts the rows that meet each fate, and marks their fragments dirty.
func (w *Work) eachFate(p *publication, each func(fated)) {
	var f fated
	w.query("count_fates", []vars{{"fates": p.fates}}, []any{&f.fate, &f.stands, &f.frag, &f.sound, &f.rows}, func() {
		p.dirty[f.stands] = true
		if f.fate == "moves" {
			p.dirty[f.frag] = true
		}
		each(f)
	})
}

// retainReachable keeps each row that would leave while a staying row leads to it by references.
func (w *Work) retainReachable() {
	var edges []vars
	var parents []*publication
	for _, t := range w.gated {
		child := t.publication
		// A valid row of a published fragment refers only to keys that stay anyway.
		holders := fragmentsWhere(t.stored, w.labels, func(_ string, f *Fragment) bool { return f.Warehouse.Stale > 0 })
		holders = append(holders, child.stopped...)
		for _, r := range t.References {
			parent := w.named[r.Parent.Name].publication
			if r.Warn || parent.leaving == 0 || len(holders) == 0 {
				continue
			}
			parents = append(parents, parent)
			edges = append(edges, vars{
				"using": parent.vars["using"], "seed": child.fateIsNot("leaves"),
				"source": t.vars["rows"], "source_columns": aliased(catalog.Names(r.Columns)),
				"source_condition": "from$ < " + t.vars["cycle"] + " AND stands$ IN (" + engine.Numbers(holders) + ") AND " +
					child.fateIsNot("replaced"),
				"target": parent.fates, "target_columns": parent.vars["using"], "target_condition": "fate$ = 'leaves'",
			})
		}
	}
	for i, ids := range w.spread(edges) {
		if len(ids) > 0 {
			parents[i].leaving -= w.exec("retain_reached", vars{"fates": parents[i].fates, "ids": w.ids(ids)})
		}
	}
}

func (p *publication) fateIsNot(fate string) string {
	if p.fates == "" {
		return "true"
	}
	return "id$ NOT IN (SELECT id$ FROM " + p.fates + " WHERE fate$ = " + engine.Literal(fate) + ")"
}

// dismiss carries out the fates, and deletes what is in neither image nor warehouse. It returns how many rows left.
func (w *Work) dismiss(p *publication) (removed int64) {
	if p.intake.departures > 0 || p.rules.Shared.Appends && p.touched {
		w.exec("forget_departed_spellings", p.vars)
		w.exec("delete_departed", p.vars)
	}
	if p.fates == "" {
		return 0
	}
	w.eachFate(p, func(f fated) {
		if f.fate == "replaced" || f.fate == "leaves" {
			removed += f.rows
		}
		// It has no key, and has followed its parent into a fragment that is not published.
		if f.fate == "leaves" && f.sound {
			w.fragment(p.table, f.frag).Image.Pending += f.rows
		}
	})
	w.exec("apply_fates", vars{"fates": p.fates}, p.vars)
	w.exec("delete_leavers", vars{"fates": p.fates}, p.vars)
	return removed
}

// record stores the decisions for a table's fragments, and notes what is new in them.
func (w *Work) record(t *table, decisions gate.Decisions, delta *Delta) {
	readAll := t.intake.listed && t.intake.parts == nil
	for _, name := range t.stored.FragmentNames() {
		f, key := t.stored.Fragments[name], recordKey{fragmentRecord, t.Name, name}
		target := report.Target{Table: t.Name, Fragment: name}
		d, gated := decisions[target]
		if gated && d.State != f.State && (f.State != "" || d.State != report.Published) {
			delta.Changes = append(delta.Changes, report.StateChange{Target: target, State: d.State, Reason: d.Reason})
		}
		switch {
		case f.empty() && d.State != report.Failed:
			// Only a fragment that had rows was gated.
			if gated && name != catalog.None && !t.rejudge && t.Source != nil {
				delta.Emptied = append(delta.Emptied, target)
			}
			delete(t.stored.Fragments, name)
			w.state.remove(key)
			continue
		case d.State != report.Published:
			f.Published = t.stored.PublishedAt(f)
		case f.State != report.Published || t.dirty[w.labels.number(name)] || t.intake.parts[name]:
			f.Published = w.now
			f.Image.Pending, f.Losses.Replacements, f.Losses.Deletes = 0, 0, 0
		}
		f.State, f.Reason, f.Holds, f.WaitsFor = d.State, d.Reason, d.Holds, d.WaitsFor
		put(w.session, w.state, key, f)
	}
	if readAll {
		t.stored.Read = w.now
	}
}
