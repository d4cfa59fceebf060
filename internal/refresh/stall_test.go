package refresh

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestTheFourDecisions(t *testing.T) {
	inWorld(t, []string{"sale hub freshness=30s max_behind=10 budget=500ms", "item hub"}, func(w *world) {
		w.write("item", 5)
		w.mustDecide("item", "", Fresh)
		w.write("sale", 10)
		w.mustDecide("sale item", "", FewChanges)
		w.write("sale", 1)
		w.mustDecide("sale", "", FewChanges)
		time.Sleep(30 * time.Second)
		if got := w.mustDecide("item sale", "", Refreshed).Stalled; got != 2*probeTime+11*rowTime {
			w.Errorf("stalled for %s", got)
		}
		w.write("sale", 900)
		w.mustDecide("sale", "", Fresh)
		if w.probed() != 2 {
			w.Errorf("%d probes, though two would do", w.probed())
		}
		outcome := w.mustDecide("sale", "freshness=0s", OverBudget)
		const want = "table sale was not refreshed within its budget of 500ms; it was last up to date at 2000-01-01T00:00:30Z"
		if outcome.Stalled != 500*time.Millisecond || strings.Join(outcome.Notices, "|") != want {
			w.Errorf("got %+v", outcome)
		}
	})
}

func TestWhatFollowsABudget(t *testing.T) {
	for _, c := range []struct{ session, loaded string }{
		{"budget=100ms", "sale:900"},
		{"budget=0s", "sale:900"}, // it ends during the probe
		{"budget=100ms on_budget=fail", "sale:900"},
		{"budget=100ms on_budget=cancel", ""},
		{"budget=0s on_budget=cancel", ""},
	} {
		inWorld(t, []string{"sale hub freshness=0s"}, func(w *world) {
			w.write("sale", 900)
			outcome, err := w.Refresh(w.Context(), w.query("sale", c.session))
			if _, failed := errors.AsType[*BudgetError](err); outcome.Decision != OverBudget || failed != strings.Contains(c.session, "fail") {
				w.Errorf("%s: got %+v, %v", c.session, outcome, err)
			}
			time.Sleep(time.Minute)
			w.mustHaveLoaded(c.loaded)
		})
	}
}

func TestCancelSparesALoadThatAnotherWants(t *testing.T) {
	for other, want := range map[string]Decision{"on_budget=cancel": Refreshed, "budget=50ms": OverBudget} {
		inWorld(t, []string{"sale hub freshness=1s"}, func(w *world) {
			w.write("sale", 900)
			go w.mustDecide("sale", other, want)
			w.mustDecide("sale", "budget=100ms on_budget=cancel", OverBudget)
			time.Sleep(time.Minute)
			w.mustHaveLoaded("sale:900")
		})
	}
}

func TestAReaderThatLeavesIsReleased(t *testing.T) {
	inWorld(t, []string{"sale hub freshness=0s"}, func(w *world) {
		w.write("sale", 900)
		ctx, cancel := context.WithTimeout(w.Context(), 50*time.Millisecond)
		defer cancel()
		if outcome, err := w.Refresh(ctx, w.query("sale", "")); !errors.Is(err, context.DeadlineExceeded) || outcome.Stalled != 50*time.Millisecond {
			w.Errorf("got %+v, %v", outcome, err)
		}
		time.Sleep(time.Minute)
		w.mustHaveLoaded("sale:900")
	})
}

func TestQueriesShareOnlyALoadThatBeganLateEnough(t *testing.T) {
	inWorld(t, []string{"sale log freshness=0s", "item log freshness=0s"}, func(w *world) {
		w.write("sale", 500)
		var clients sync.WaitGroup
		clients.Go(func() { w.mustDecide("sale", "", Refreshed) })
		for i := range 50 {
			time.Sleep(time.Millisecond)
			table := []string{"sale", "item"}[i%2]
			w.write(table, 1)
			clients.Go(func() { w.mustDecide(table, "", Refreshed) })
		}
		if got := w.mustDecide("sale", "freshness=1s", Refreshed).Stalled; got != 460*time.Millisecond {
			w.Errorf("a query that the first load is good for was stalled for %s", got)
		}
		clients.Wait()
		w.mustHaveLoaded("sale:500 item:25+sale:25")
		if w.mustDecide("sale", "", FewChanges); w.probed() != 0 {
			w.Error("a log was drained twice for one query")
		}
	})
}

func TestASourceThatIsDown(t *testing.T) {
	inWorld(t, []string{"sale hub freshness=1m", "total ="}, func(w *world) {
		w.down["sale"] = true
		if o := w.mustDecide("total", "", OverBudget); o.Stalled != probeTime || o.Notices[0] != "table sale was not refreshed: host db.internal refuses" {
			w.Errorf("got %+v", o)
		}
		q := w.query("total", "")
		q.Tenant = true
		if o, _ := w.Refresh(w.Context(), q); o.Stalled != 0 || o.Notices[0] != "table total was not refreshed, as its source cannot be read" {
			w.Errorf("a tenant got %+v", o)
		}
		w.with(func() { w.down["sale"], w.pending["sale"] = false, 1 })
		time.Sleep(downFor + 1)
		w.mustDecide("sale", "", Refreshed)
	})
}

func TestABuiltTableKeepsItsOwnPolicyAndItsInputs(t *testing.T) {
	inWorld(t, []string{"sale hub freshness=1h", "daily = freshness=0s max_behind=10", "yearly = freshness=100d"}, func(w *world) {
		w.write("sale", 1)
		w.mustDecide("daily", "", Refreshed)
		w.write("sale", 10)
		time.Sleep(time.Second)
		w.mustDecide("sale", "", Fresh)
		w.mustDecide("yearly", "", FewChanges)
		w.write("sale", 1)
		w.mustDecide("yearly", "", Refreshed)
	})
}

func TestAPinnedQueryIsMeasuredFromItsLastRun(t *testing.T) {
	inWorld(t, []string{"sale hub"}, func(w *world) {
		w.mustDecide("sale", "", Fresh)
		if err := w.registry.Pin(ID("from sale"), policy(w, "freshness=1m since=last_run")); err != nil {
			w.Fatal(err)
		}
		w.write("sale", 1)
		for range 3 {
			time.Sleep(time.Minute)
			w.mustDecide("sale", "", Fresh)
		}
		time.Sleep(61 * time.Second)
		w.mustDecide("sale", "", Refreshed)
		if q := w.registry.List()[0]; q.Runs != 5 || q.Decisions["refreshed"] != 1 || *q.GapSeconds != 61 || q.StalledSeconds != 0.021 {
			w.Errorf("registered as %+v", q)
		}
	})
}

func TestAStalledQueryOutlivesAReload(t *testing.T) {
	inWorld(t, []string{"sale hub freshness=0s"}, func(w *world) {
		w.write("sale", 900)
		time.AfterFunc(100*time.Millisecond, func() {
			w.declare(w, "sale hub freshness=0s", "item hub")
			w.Configure(w)
		})
		w.mustDecide("sale", "", Refreshed)
		w.mustHaveLoaded("sale:900")
	})
}

func TestExplainProbesAndDoesNotLoad(t *testing.T) {
	inWorld(t, []string{"sale hub freshness=0s max_behind=10", "item hung freshness=1h", "note other"}, func(w *world) {
		w.write("sale", 11)
		w.hung["item"] = true
		e, err := w.Explain(w.Context(), w.query("sale item note", ""))
		got := e.Decision
		for _, f := range e.Tables {
			got += "\n" + f.Table + " " + f.Decision + ": " + f.Why
		}
		if err != nil || got != `over_budget
item over_budget: no probe ended within the budget of 1s
note fresh: no freshness is asked for
sale refreshed: changed rows: 11, but max_behind is 10; the query would wait up to 10s for a load` {
			w.Errorf("got %s, %v", got, err)
		}
		time.Sleep(time.Minute)
		if w.mustHaveLoaded(""); len(w.registry.List()) > 0 {
			w.Error("it was registered")
		}
	})
}

func BenchmarkAFreshQuery(b *testing.B) {
	w := &world{}
	w.declare(b, "sale hub", "item hub")
	registry, _ := NewRegistry(nil)
	r := New(w, &w.shared, registry, slog.New(slog.DiscardHandler))
	r.Loaded(w.cat, Result{Reads: []Read{{Table: "sale", Began: time.Now()}, {Table: "item", Began: time.Now()}}})
	q := Query{Tables: []string{"sale", "item"}, Shape: strings.Repeat("select ? ", 30), Session: policy(b, "freshness=1h")}
	for b.Loop() {
		q.Arrived = time.Now()
		if outcome, _ := r.Refresh(b.Context(), q); outcome.Decision != Fresh {
			b.Fatal(outcome)
		}
		registry.Completed(q)
	}
}

func TestExplainProbesASourceThatComesBackMeanwhile(t *testing.T) {
	inWorld(t, []string{"item hung freshness=1h", "sale hub freshness=1m"}, func(w *world) {
		w.hung["item"], w.down["sale"] = true, true
		w.mustDecide("sale", "", OverBudget)
		time.AfterFunc(time.Millisecond, func() {
			w.with(func() { w.down["sale"] = false })
			w.Loaded(w.cat, Result{Reads: []Read{{Table: "sale", Began: time.Now().Add(-time.Hour)}}})
		})
		if e, err := w.Explain(w.Context(), w.query("item sale", "")); err != nil || e.Tables[1].Decision != string(FewChanges) {
			w.Errorf("got %+v, %v", e, err)
		}
	})
}
