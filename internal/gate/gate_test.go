package gate_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/gate"
	"github.com/bulkhead/bulkhead/internal/report"
)

func at(table, fragment string) report.Target { return report.Target{Table: table, Fragment: fragment} }

func waitsAmong(waits ...gate.Wait) gate.Dependents {
	return func(stopped []report.Target, _ gate.Decisions) ([]gate.Wait, error) {
		return slices.DeleteFunc(slices.Clone(waits), func(w gate.Wait) bool { return !slices.Contains(stopped, w.Parent) }), nil
	}
}

func decide(t *testing.T, fragments []gate.Fragment, together bool, waits ...gate.Wait) gate.Decisions {
	t.Helper()
	for i := range fragments {
		fragments[i].Together = together
	}
	decisions := gate.Decisions{}
	if err := decisions.Decide(fragments, waitsAmong(waits...)); err != nil {
		t.Fatal(err)
	}
	return decisions
}

func TestAFragmentsOwnCounts(t *testing.T) {
	limit := func(text string) catalog.Limit {
		l, err := catalog.ParseLimit(text)
		if err != nil {
			t.Fatal(err)
		}
		return l
	}
	quarter := limit("25%")
	for _, c := range []struct {
		fragment gate.Fragment
		state    report.State
		reason   string
		holds    []report.Hold
	}{
		{gate.Fragment{Rows: 9, Errors: 2, Threshold: limit("2")}, report.Published, "", nil},
		{gate.Fragment{Rows: 9, Errors: 1}, report.Held, "1 error, threshold 0", []report.Hold{report.HoldErrors}},
		{gate.Fragment{Rows: 8, Errors: 2, Threshold: quarter}, report.Published, "", nil},
		{gate.Fragment{Rows: 8, Errors: 2, SharedErrors: 1, Threshold: quarter}, report.Held,
			"3 errors, threshold 25% (1 line with no readable key, in a file from which it would lose rows)", []report.Hold{report.HoldErrors}},
		{gate.Fragment{Keys: 99, Deletes: 99, MaxDeletes: quarter}, report.Published, "", nil},
		{gate.Fragment{Keys: 400, Deletes: 100, MaxDeletes: quarter}, report.Published, "", nil},
		{gate.Fragment{Keys: 399, Deletes: 100, MaxDeletes: quarter}, report.Held,
			"100 of 399 published rows would be deleted, max_deletes 25%", []report.Hold{report.HoldDeletes}},
		{gate.Fragment{Failure: "no file", Errors: 1, Keys: 100, Deletes: 100}, report.Failed, "no file",
			[]report.Hold{report.HoldRead, report.HoldErrors, report.HoldDeletes}},
	} {
		got := decide(t, []gate.Fragment{c.fragment}, false)[c.fragment.Target]
		if got.State != c.state || got.Reason != c.reason || !slices.Equal(got.Holds, c.holds) {
			t.Errorf("%+v: got %+v, want %s, %q, %v", c.fragment, got, c.state, c.reason, c.holds)
		}
	}
}

func TestWaitingSpreads(t *testing.T) {
	student, exam, appeal, room := at("student", "A"), at("exam", "A"), at("appeal", "B"), at("room", "B")
	fragments := []gate.Fragment{
		{Target: appeal}, {Target: exam}, {Target: student, Errors: 1}, {Target: room}, {Target: at("exam", "C")},
		{Target: at("course", catalog.All), Errors: 1}, {Target: at("term", catalog.All)},
		{Target: at("exam", catalog.None), Errors: 1}, {Target: at("room", catalog.None)},
	}
	// The last two waits lead back to fragments that have stopped already.
	waits := []gate.Wait{{Child: appeal, Parent: exam}, {Child: exam, Parent: student}, {Child: exam, Parent: appeal}, {Child: student, Parent: exam}}
	for together, want := range map[bool]map[report.Target]report.Target{
		false: {exam: student, appeal: exam},
		true:  {exam: student, appeal: exam, room: appeal},
	} {
		decisions := decide(t, fragments, together, waits...)
		for _, f := range fragments {
			got := decisions[f.Target]
			on, waiting := want[f.Target]
			if waiting != (got.State == report.Waiting) || waiting && *got.WaitsFor != on || (got.State == report.Held) != (f.Errors > 0) {
				t.Errorf("together %t: %v is %+v", together, f.Target, got)
			}
		}
	}
}

// Tables built by SQL are decided later. They wait for parents, but not for a tenant's other tables.
func TestLaterFragmentsSeeEarlierDecisions(t *testing.T) {
	student, child, other := at("student", "A"), at("child", "A"), at("other", "A")
	decisions := decide(t, []gate.Fragment{{Target: student, Errors: 1}}, true)
	err := decisions.Decide([]gate.Fragment{{Target: child}, {Target: other}}, waitsAmong(gate.Wait{Child: child, Parent: student}))
	if err != nil || decisions[student].State != report.Held || decisions[child].State != report.Waiting || !decisions.Publishes(other) {
		t.Fatalf("got %+v, %v", decisions, err)
	}
}

func TestFailureToFindWaitsIsReturned(t *testing.T) {
	failure := errors.New("out of memory")
	err := gate.Decisions{}.Decide([]gate.Fragment{{Errors: 1}}, func([]report.Target, gate.Decisions) ([]gate.Wait, error) {
		return nil, failure
	})
	if !errors.Is(err, failure) {
		t.Fatalf("got %v", err)
	}
}
