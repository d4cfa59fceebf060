package refresh

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestTablesAreLoadedAtTheStartAndThenRegularly(t *testing.T) {
	inWorld(t, []string{"sale hub", "item hub"}, func(w *world) {
		w.write("sale", 1)
		w.write("item", 2)
		w.schedule(true)
		w.write("sale", 3)
		time.Sleep(14*time.Minute + 59*time.Second)
		w.mustHaveLoaded("item:2+sale:1")
		time.Sleep(2 * time.Second)
		w.mustHaveLoaded("item:2+sale:1 item:0+sale:3")
		if w.mustDecide("sale", "freshness=5s", Fresh); w.probed() > 0 {
			w.Error("a table that nobody reads was probed")
		}
	})
}

func TestDemandTakesManyChangesAndManyQueries(t *testing.T) {
	for _, c := range []struct {
		changes, queries int
		apart            time.Duration
		loaded           string
	}{
		{1000, 10, time.Second, "sale:1000"},
		{999, 100, time.Second, ""},
		{1000, 9, time.Second, ""},
		{1000, 20, 34 * time.Second, ""},
	} {
		inWorld(t, []string{"sale hub"}, func(w *world) {
			w.schedule(true)
			w.write("sale", c.changes)
			for range c.queries {
				w.mustDecide("sale", "", Fresh)
				time.Sleep(c.apart)
			}
			time.Sleep(demandPace + 2*time.Second)
			w.mustHaveLoaded(c.loaded)
		})
	}
}

func TestALogIsDrainedOnceForAllItsTables(t *testing.T) {
	inWorld(t, []string{"sale log", "item log"}, func(w *world) {
		w.schedule(true)
		w.write("sale", 5000)
		time.Sleep(6*drainPace + time.Second)
		if w.mustHaveLoaded(""); w.probed() != 6 {
			w.Errorf("drained %d times in a minute", w.probed())
		}
	})
}

func TestAFailedLoadIsTriedAgainBeforeItsInterval(t *testing.T) {
	inWorld(t, []string{"sale hub"}, func(w *world) {
		w.down["sale"], w.pending["sale"] = true, 1
		w.schedule(true)
		time.Sleep(20 * time.Second)
		w.with(func() { w.down["sale"] = false })
		time.Sleep(20 * time.Second)
		w.mustHaveLoaded("sale:1")
	})
}

func TestSourcesTakeTurnsThatGrowWithPriority(t *testing.T) {
	inWorld(t, []string{"web a priority=high", "catalog b priority=normal", "store c priority=low"}, func(w *world) {
		w.pending = map[string]int{"web": 5 * 4096, "catalog": 5 * 2048, "store": 5 * 1024}
		w.schedule(true)
		for round := range 5 {
			turns := strings.Join(w.cycles[3*round:3*round+3], " ")
			if !strings.Contains(turns, "web:4096") || !strings.Contains(turns, "catalog:2048") || !strings.Contains(turns, "store:1024") {
				w.Errorf("round %d was %s", round, turns)
			}
		}
		w.mustDecide("web catalog store", "freshness=1m", Fresh)
		w.mustDecide("web catalog store", "freshness=20s", FewChanges) // they are as of their first blocks
	})
}

func TestAnUrgentQueryWaitsForOneBlockAndForNoHungSource(t *testing.T) {
	inWorld(t, []string{"sale a freshness=0s", "archive b", "clicks c", "legacy d"}, func(w *world) {
		w.pending, w.hung["legacy"] = map[string]int{"archive": 100_000, "clicks": 100_000}, true
		w.schedule(false)
		for range 20 {
			time.Sleep(700 * time.Millisecond)
			w.write("sale", 1)
			if got := w.mustDecide("sale", "", Refreshed).Stalled; got > 1024*rowTime+3*probeTime {
				w.Errorf("stalled for %s", got)
			}
		}
	})
}

// crowd keeps asking for a thing with the nearest of deadlines, from several sides.
func crowd(ctx context.Context, turns *Turns, workers *sync.WaitGroup, thing string, hold time.Duration) {
	for range 3 {
		workers.Go(func() {
			for ctx.Err() == nil {
				deadline := time.Now().Add(time.Second)
				if release, err := turns.Take(ctx, func() time.Time { return deadline }, thing); err == nil {
					time.Sleep(hold)
					release()
				}
			}
		})
	}
}

func TestNothingStarvesBehindUrgentWork(t *testing.T) {
	for _, things := range [][]string{{"a"}, {"a", "b"}} {
		synctest.Test(t, func(t *testing.T) {
			var turns Turns
			var workers sync.WaitGroup
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer workers.Wait()
			defer cancel()
			crowd(ctx, &turns, &workers, "a", 70*time.Millisecond)
			crowd(ctx, &turns, &workers, "b", 113*time.Millisecond)
			time.Sleep(time.Second)
			began := time.Now()
			release, err := turns.Take(ctx, nil, things...)
			if waited := time.Since(began); err != nil || waited > patience || waited < patience-2*time.Second {
				t.Fatalf("waited %s for %v: %v", waited, things, err)
			}
			release()
		})
	}
}

func TestWaitingForAHungSourceKeepsNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var turns Turns
		var both atomic.Bool
		release, _ := turns.Take(t.Context(), nil, "hung")
		go func() {
			_, err := turns.Take(t.Context(), nil, "hung", "sound")
			both.Store(err == nil)
		}()
		time.Sleep(time.Hour)
		now, cancel := context.WithCancel(t.Context())
		cancel()
		done, err := turns.Take(now, nil, "sound")
		if err != nil {
			t.Fatal(err)
		}
		release()
		if synctest.Wait(); both.Load() {
			t.Error("a thing was handed out twice")
		}
		done()
		if synctest.Wait(); !both.Load() {
			t.Error("the turn did not come")
		}
	})
}

func TestABlockThatFailedLeavesItsTableBehind(t *testing.T) {
	inWorld(t, []string{"sale hub priority=low"}, func(w *world) {
		const block = probeTime + 1024*rowTime
		w.write("sale", 3*1024)
		w.schedule(false)
		time.Sleep(block - time.Millisecond)
		w.with(func() { w.down["sale"] = true })
		time.Sleep(probeTime)
		w.with(func() { w.down["sale"] = false })
		time.Sleep(block + 2*time.Millisecond)
		w.mustDecide("sale", "freshness=1h", OverBudget)
		time.Sleep(5 * time.Second)
		w.mustHaveLoaded("sale:1024 sale:1024 sale:1024")
		w.mustDecide("sale", "freshness=1h", Fresh)
	})
}

func TestFailuresDuringAPauseDoNotLengthenIt(t *testing.T) {
	inWorld(t, []string{"sale hub"}, func(w *world) {
		sale, now := w.layout.named["sale"], time.Now()
		for range 20 {
			sale.retry(now)
		}
		if pause := sale.retryAt.Sub(now); pause != time.Second {
			w.Errorf("the pause is %s", pause)
		}
	})
}
