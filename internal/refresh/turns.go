package refresh

import (
	"context"
	"slices"
	"sync"
	"time"
)

// patience is how long anything waits for a turn before it goes ahead of whatever comes later.
const patience = 15 * time.Second

// Deadline gives the time by which somebody needs a turn to have ended, or zero if nobody does.
type Deadline func() time.Time

// Turns hands out things that one worker may use at a time, earliest deadline first. Its zero value is ready.
type Turns struct {
	mu      sync.Mutex
	tickets uint64            // counts arrivals and grants
	held    map[string]uint64 // the ticket at which each thing was granted
	line    []*turn
}

type turn struct {
	things   []string
	deadline Deadline
	ticket   uint64
	arrived  time.Time
	rank     time.Time
	granted  chan struct{}
}

// Take waits until all the things are free at once. If they are free now, it succeeds even though ctx has ended.
func (t *Turns) Take(ctx context.Context, deadline Deadline, things ...string) (release func(), err error) {
	mine := &turn{things: things, deadline: deadline, arrived: time.Now(), granted: make(chan struct{})}
	t.mu.Lock()
	t.tickets++
	mine.ticket, t.line = t.tickets, append(t.line, mine)
	t.grant()
	t.mu.Unlock()

	select {
	case <-mine.granted:
	case <-ctx.Done():
		t.mu.Lock()
		defer t.mu.Unlock()
		if i := slices.Index(t.line, mine); i >= 0 {
			t.line = slices.Delete(t.line, i, i+1)
			t.grant()
			return nil, ctx.Err()
		}
	}
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		for _, thing := range things {
			delete(t.held, thing)
		}
		t.grant()
	}, nil
}

func (t *Turns) grant() {
	if t.held == nil {
		t.held = map[string]uint64{}
	}
	for _, w := range t.line {
		w.rank = w.arrived.Add(patience)
		if w.deadline == nil {
			continue
		}
		if due := w.deadline(); !due.IsZero() && due.Before(w.rank) {
			w.rank = due
		}
	}
	slices.SortStableFunc(t.line, func(a, b *turn) int { return a.rank.Compare(b.rank) })

	var reserved []string
	t.line = slices.DeleteFunc(t.line, func(w *turn) bool {
		if slices.ContainsFunc(w.things, func(thing string) bool { return t.held[thing] != 0 || slices.Contains(reserved, thing) }) {
			// One that needs several things keeps the free ones only once it has been overtaken
			// at all the others. So it cannot starve, yet holds up nobody behind a source that hangs.
			if !slices.ContainsFunc(w.things, func(thing string) bool { return t.held[thing] != 0 && t.held[thing] < w.ticket }) {
				reserved = append(reserved, w.things...)
			}
			return false
		}
		t.tickets++
		for _, thing := range w.things {
			t.held[thing] = t.tickets
		}
		close(w.granted)
		return true
	})
}
