package model

import (
	"cmp"
	"maps"
	"strconv"
	"strings"
)

// The states of a fragment.
const (
	Failed    = "failed"
	Held      = "held"
	Waiting   = "waiting"
	Published = "published"
)

// Fragment is a fragment's state and counts.
type Fragment struct {
	State                          string
	Rows, Errors, Shared, Warnings int // of its image; Shared errors are not its own
	Present                        int // valid rows whose key is in the warehouse
	Stored, Retained               int // of the warehouse
	NeedsApproval                  bool

	keys, gone int
}

// Completeness is the share of its valid rows whose key is in the warehouse.
func (f *Fragment) Completeness() float64 {
	if f.Rows == f.Errors {
		return 1
	}
	return float64(f.Present) / float64(f.Rows-f.Errors)
}

func (t *State) fragment(name string) *Fragment {
	if t.Fragments[name] == nil {
		t.Fragments[name] = &Fragment{State: Published}
	}
	return t.Fragments[name]
}

func (t *State) publishes(fragment string) bool { return t.Fragments[fragment].State == Published }

func (m *Model) gate(s Settings) {
	for _, t := range m.Tables {
		t.count()
		for name, f := range t.Fragments {
			threshold := cmp.Or(s.Thresholds[Target{t.Name, name}], s.Threshold)
			f.NeedsApproval = !t.Append && f.gone >= 100 && exceeds(f.gone, f.keys, "25%")
			if f.NeedsApproval || exceeds(f.Errors+f.Shared, f.Rows, threshold) {
				f.State = Held
			}
		}
		t.fail()
	}
	untilStill(func() (changed bool) {
		for _, t := range m.Tables {
			for name, f := range t.Fragments {
				if f.State == Published && (m.lacksParent(t, name) || s.Together && m.stoppedElsewhere(name)) {
					f.State, changed = Waiting, true
				}
			}
		}
		return changed
	})
}

func (t *State) count() {
	t.Fragments = map[string]*Fragment{}
	for _, r := range t.Image {
		f := t.fragment(r.Fragment)
		f.Rows++
		if !r.Valid() {
			f.Errors++
		}
		if len(r.Warnings) > 0 {
			f.Warnings++
		}
		for _, name := range r.Against {
			t.fragment(name).Shared++
		}
	}
	for key, row := range t.Warehouse {
		f := t.fragment(row.Fragment)
		if valid := t.validRow(key); valid != nil && valid.Fragment == row.Fragment && maps.Equal(valid.Values, row.Values) {
			row.Retained = false
		}
		row.approved = row.approved && len(t.byKey[key]) == 0
		if !row.Retained && !row.approved {
			f.keys++
			if t.wouldLose(key) {
				f.gone++
			}
		}
	}
}

func exceeds(n, total int, limit string) bool {
	digits, percent := strings.CutSuffix(limit, "%")
	allowed, err := strconv.Atoi(digits)
	if percent {
		return n*100 > allowed*total
	}
	return err == nil && n > allowed
}

func (t *State) fail() {
	for tenant := range t.failed {
		switch {
		case tenant != "":
			t.fragment(tenant).State = Failed
		case len(t.Fragments) > 0:
			for _, f := range t.Fragments {
				f.State = Failed
			}
		case t.By == nil && t.Cases == nil && t.Via == "":
			t.fragment(All).State = Failed
		default:
			t.fragment(None).State = Failed
		}
	}
}

// lacksParent reports whether a valid row refers to a key that is neither in the warehouse nor on its way.
func (m *Model) lacksParent(t *State, fragment string) bool {
	for _, r := range t.Image {
		for _, ref := range t.References {
			key, parent := r.Values.Tuple(ref.Columns), m.Table(ref.Table)
			if r.Fragment == fragment && r.Valid() && !ref.Warn && key != "" &&
				parent.Warehouse[key] == nil && !parent.publishes(parent.validRow(key).Fragment) {
				return true
			}
		}
	}
	return false
}

func (m *Model) stoppedElsewhere(tenant string) bool {
	for _, t := range m.Tables {
		if tenant != All && tenant != None && t.Fragments[tenant] != nil && !t.publishes(tenant) {
			return true
		}
	}
	return false
}
