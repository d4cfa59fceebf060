package refresh

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/catalog"
)

var errClosed = errors.New("the project has been closed")

// ErrReloaded ends work that began under another configuration.
var ErrReloaded = errors.New("the configuration was reloaded meanwhile; run the command again")

// need is a claim on a table, while its query is decided.
type need struct {
	claim
	table   *table
	via     string // the table that the query names
	flight  *flight
	decided bool
}

// stall is one query while it is decided.
type stall struct {
	Query
	known   Known
	layout  *layout
	needs   []*need
	outcome Outcome
	fail    bool
}

// Refresh stalls a query for as long as its policy says, and registers it.
func (r *Refresher) Refresh(ctx context.Context, q Query) (Outcome, error) {
	s := &stall{Query: q, known: r.registry.Known(q.Shape), outcome: Outcome{Decision: Fresh}}
	var err error
	for began := time.Now(); ; s.outcome.Stalled = time.Since(began) {
		var news <-chan struct{}
		var deadline time.Time
		if news, deadline, err = r.advance(ctx, s); news == nil {
			break
		}
		_ = sleep(ctx, news, deadline) // advance sees that ctx has ended
	}
	if err != nil {
		return s.outcome, err
	}
	r.registry.started(q, s.outcome)
	if s.fail {
		return s.outcome, &BudgetError{strings.Join(s.outcome.Notices, "; ") + " (on_budget is fail)"}
	}
	return s.outcome, nil
}

func sleep(ctx context.Context, news <-chan struct{}, until time.Time) error {
	timer := time.NewTimer(time.Until(until))
	defer timer.Stop()
	select {
	case <-news:
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// advance decides what can be decided, and books flights for the rest. It returns no channel once all is decided.
func (r *Refresher) advance(ctx context.Context, s *stall) (news <-chan struct{}, deadline time.Time, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	if err = ctx.Err(); err == nil && r.closed {
		err = errClosed
	}
	if err != nil {
		for _, n := range s.needs {
			r.leave(n, true)
		}
		return nil, deadline, err
	}
	if s.layout != r.layout {
		s.layout, s.needs = r.layout, r.layout.needs(s.Query, s.known)
		for i, n := range s.needs {
			if i == 0 || n.table != s.needs[i-1].table {
				n.table.queried(now)
			}
		}
	}
	for i := 0; i < len(s.needs); i++ {
		n := s.needs[i]
		if n.decided {
			continue
		}
		g := n.judge(n.table.knowledge, now)
		if decision, ok := decisions[g]; ok {
			n.decided, s.outcome.Decision = true, furthest(s.outcome.Decision, decision)
			if decision == OverBudget {
				s.giveUp(n, g)
			} else if n.freshness == 0 && n.maxBehind == 0 && n.table.Changes == catalog.ByCursor {
				s.notice(n, "is read by a cursor, so a delete at its source shows only after the next reconciliation")
			}
			r.leave(n, g == outOfTime)
			s.needs = r.layout.follow(s.needs, n, g)
			continue
		}
		if r.await(n, g); news == nil || n.deadline().Before(deadline) {
			news, deadline = r.news, n.deadline()
		}
	}
	return news, deadline, nil
}

// needs has those of one table together, and the tables that reach furthest first.
func (l *layout) needs(q Query, known Known) (needs []*need) {
	for _, name := range q.Tables {
		for _, f := range l.feeds[name] {
			c := claim{terms: resolve(f.policy, known.Pin, q), arrived: q.Arrived, lastRun: known.Completed}
			needs = withNeed(needs, &need{claim: c, table: f.table, via: name})
		}
	}
	slices.SortStableFunc(needs, func(a, b *need) int {
		if longer := len(b.table.reach) - len(a.table.reach); longer != 0 {
			return longer
		}
		return strings.Compare(a.table.Name, b.table.Name)
	})
	return needs
}

func withNeed(needs []*need, n *need) []*need {
	if slices.ContainsFunc(needs, func(other *need) bool { return other.table == n.table && other.terms == n.terms }) {
		return needs
	}
	return append(needs, n)
}

// follow passes a need that was met without a load on to the tables that its table lacks rows of.
// A row that has come to one of those lets in a row that was read before.
func (l *layout) follow(needs []*need, n *need, g ground) []*need {
	if g != upToDate && g != fewChanges {
		return needs
	}
	c := n.claim
	c.waiting = nothing
	for _, parent := range n.table.lacks {
		for _, f := range l.feeds[parent.Name] {
			needs = withNeed(needs, &need{claim: c, table: f.table, via: n.via})
		}
	}
	return needs
}

// await puts a need on a flight that can meet it.
func (r *Refresher) await(n *need, g ground) {
	kind := loading
	if n.waiting = loading; g == unprobed {
		// Where any change calls for a load, one that costs nothing more stands in for the probe.
		standsIn := n.maxBehind == 0 && n.table.Measure.SQL == "" && (n.table.direct || r.find(loading, byQuery, n.table, n.horizon()) != nil)
		if n.waiting = probing; !standsIn {
			kind = probing
		}
	}
	if n.flight != nil && n.flight.kind == kind && !n.flight.landed {
		return
	}
	r.leave(n, false)
	n.flight = r.book(kind, byQuery, n.table, n.horizon(), n.priority)
	n.flight.waiters = append(n.flight.waiters, n)
	n.flight.hurry()
}

// leave takes a need off its flight, which is stopped if nothing else wants it.
func (r *Refresher) leave(n *need, unmet bool) {
	f := n.flight
	if n.flight = nil; f == nil || f.landed {
		return
	}
	f.waiters = slices.DeleteFunc(f.waiters, func(other *need) bool { return other == n })
	f.hurry()
	if unmet && n.onBudget != catalog.Cancel {
		f.kept, f.loadOver = true, min(f.loadOver, n.maxBehind)
	}
	if len(f.waiters) == 0 && !f.kept && (unmet || f.began.IsZero()) {
		r.land(f)
	}
}

// giveUp words why an answer may be old. A tenant learns nothing of sources.
func (s *stall) giveUp(n *need, g ground) {
	why := "was not refreshed within its budget of " + catalog.SpellDuration(n.budget)
	switch {
	case g == sourceDown && s.Tenant:
		why = "was not refreshed, as its source cannot be read"
	case g == sourceDown:
		why = "was not refreshed: " + n.table.failure.cause
	}
	if !n.table.clean.IsZero() {
		why += "; it was last up to date at " + n.table.clean.UTC().Format(time.RFC3339)
	}
	s.notice(n, why)
	s.fail = s.fail || n.onBudget == catalog.Fail
}

// notice says something of a need's table. A tenant is told only of tables that it named.
func (s *stall) notice(n *need, predicate string) {
	name := n.table.Name
	if s.Tenant {
		name = n.via
	}
	if notice := "table " + name + " " + predicate; !slices.Contains(s.outcome.Notices, notice) {
		s.outcome.Notices = append(s.outcome.Notices, notice)
	}
}

// Asks reports whether a query's policy asks for freshness of any of its tables.
func (r *Refresher) Asks(q Query) bool {
	known := r.registry.Known(q.Shape)
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.layout.needs(q, known), func(n *need) bool { return n.freshness != catalog.Off })
}
