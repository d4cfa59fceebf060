package staging

import (
	"slices"

	"github.com/bulkhead/bulkhead/internal/gate"
	"github.com/bulkhead/bulkhead/internal/report"
)

// Stage is the tables that pass the gate at one time. A table with SQL is in a
// later stage than those that it reads, so without one there is a single stage.
// Its steps are Build, Judge, Fragments and Dependents for the gate, and Admit.
type Stage struct {
	work   *Work
	tables []*table
}

// Stages returns the stages in order.
func (w *Work) Stages() []Stage {
	var stages []Stage
	for _, declared := range w.lineage.Stages() {
		stage := Stage{work: w}
		for _, t := range declared {
			stage.tables = append(stage.tables, w.named[t.Name])
		}
		stages = append(stages, stage)
	}
	return stages
}

// Admit works out what the warehouse will hold of the stage's tables. Rows that go are
// deleted only by Publish, as a later stage may still retain them.
func (s Stage) Admit(decisions gate.Decisions) error {
	w := s.work
	w.gated = append(w.gated, s.tables...)
	// Unless a row or a state has changed, even retained rows must stay as they are.
	if w.stirred || slices.ContainsFunc(s.tables, func(t *table) bool { return t.stirs(decisions) }) {
		w.admitGated(decisions)
	}
	return w.err
}

func (t *table) stirs(decisions gate.Decisions) bool {
	for name, f := range t.stored.Fragments {
		if d, gated := decisions[report.Target{Table: t.Name, Fragment: name}]; gated && d.State != f.State {
			return true
		}
	}
	return t.touched || t.rejudge
}

func (w *Work) admitGated(decisions gate.Decisions) {
	w.stirred = true
	waiting := slices.DeleteFunc(slices.Clone(w.gated), func(t *table) bool { return t.publication != nil })
	for _, t := range waiting {
		t.publication = w.admit(t, decisions)
		w.openVersions(t.publication)
	}
	if len(waiting) > 0 {
		w.retainReachable()
	}
}
