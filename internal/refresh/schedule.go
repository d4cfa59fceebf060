package refresh

import (
	"context"
	"slices"
	"time"

	"github.com/bulkhead/bulkhead/internal/catalog"
)

const (
	tick = 100 * time.Millisecond
	// A table in demand is probed this often, and for no more than a tenth of the time.
	demandPace = 5 * time.Second
	// drainPace is how often a log is drained into its inbox, if nothing else has done that.
	drainPace = 10 * time.Second
)

// timetable is what the scheduler knows of a table.
type timetable struct {
	every   time.Duration
	regular time.Time // when its last regular load was booked
	retryAt time.Time
	pause   time.Duration // before the last retry

	queries   []time.Time // the latest, as many as make a demand
	looked    time.Time   // the end of the last probe or read
	probeTook time.Duration
	toRead    float64   // rows in its changed files, by the last probe
	served    time.Time // the start of the last probe for which demand booked a load
}

func (t *table) queried(now time.Time) {
	t.queries = append(t.queries, now)
	for len(t.queries) > 0 && (len(t.queries) > t.Refresh.DemandQueries || now.Sub(t.queries[0]) > t.Refresh.DemandWindow) {
		t.queries = t.queries[1:]
	}
}

// retry books another regular load, after a pause that doubles. Failures during the pause do not lengthen it.
func (t *table) retry(now time.Time) {
	if !t.retryAt.IsZero() {
		return
	}
	t.pause = max(2*t.pause, t.Source.Settle, time.Second)
	t.retryAt = now.Add(t.pause)
}

// due says what the schedule wants of a table now, if anything. Drained is when its source's log last was.
func (t *table) due(now, drained time.Time) (step, trigger) {
	wanted := len(t.queries) >= t.Refresh.DemandQueries && now.Sub(t.queries[0]) <= t.Refresh.DemandWindow
	changes := t.toRead
	if t.probe.Known {
		changes = t.probe.Behind
	}
	switch {
	case t.regular.IsZero() || now.Sub(t.regular) >= t.every, !t.retryAt.IsZero() && !now.Before(t.retryAt):
		return loading, byInterval
	case wanted && changes > 0 && changes >= t.Refresh.DemandChanges && t.probe.Began.After(latest(t.clean, t.served)):
		return loading, byDemand
	case wanted && now.Sub(t.looked) >= max(demandPace, 9*t.probeTook):
		return probing, byDemand
	case t.Changes == catalog.Log && now.Sub(drained) >= drainPace:
		return probing, byDrain
	}
	return nothing, ""
}

// Schedule books loads and probes until ctx ends. It calls loaded once every table has had its first load.
func (r *Refresher) Schedule(ctx context.Context, loaded func()) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		if r.bookDue(time.Now()) && loaded != nil {
			loaded()
			loaded = nil
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

// bookDue reports whether no table is being loaded by the schedule, or waits for a file to settle.
func (r *Refresher) bookDue(now time.Time) (atRest bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return true
	}
	busy := map[step]map[*table]bool{probing: {}, loading: {}}
	drained := map[*catalog.Source]time.Time{}
	for _, f := range r.flights {
		for _, t := range f.tables {
			busy[f.kind][t] = busy[f.kind][t] || f.suits(f.kind, byInterval, t)
		}
	}
	// Whatever looks at one table of a log drains it for all.
	for _, t := range r.layout.tables {
		if t.Changes == catalog.Log {
			if drained[t.Source] = latest(drained[t.Source], t.looked); busy[probing][t] || busy[loading][t] {
				drained[t.Source] = now
			}
		}
	}
	for _, t := range r.layout.tables {
		kind, by := t.due(now, drained[t.Source])
		if kind == nothing || busy[kind][t] || busy[loading][t] {
			continue
		}
		r.book(kind, by, t, now, termsOf(t.Refresh.Policy).priority)
		if t.Changes == catalog.Log {
			drained[t.Source] = now
		}
		if kind == loading {
			t.booked(now)
		}
	}
	return !slices.ContainsFunc(r.flights, func(f *flight) bool { return f.by == byInterval }) &&
		!slices.ContainsFunc(r.layout.tables, func(t *table) bool { return !t.retryAt.IsZero() && t.failure.cause == "" })
}

func (t *table) booked(now time.Time) {
	if t.retryAt, t.served = (time.Time{}), t.probe.Began; t.regular.IsZero() || now.Sub(t.regular) >= t.every {
		t.regular, t.pause = now, 0
	}
}
