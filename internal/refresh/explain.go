package refresh

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/report"
)

// Explain says what would be decided for a query, and why. It probes as the query would, but loads and registers nothing.
func (r *Refresher) Explain(ctx context.Context, q Query) (report.Explanation, error) {
	known := r.registry.Known(q.Shape)
	r.mu.Lock()
	defer r.mu.Unlock()
	l := r.layout
	needs, decision := l.needs(q, known), Fresh
	e := report.Explanation{ID: ID(q.Shape), Shape: q.Shape, Pinned: known.Pin != catalog.Policy{}, Tables: []report.Forecast{}}
	// The probes run side by side.
	for _, n := range needs {
		r.foresee(n)
	}
	for i := 0; i < len(needs); i++ {
		n := needs[i]
		g := r.foresee(n)
		for ; g == unprobed && !n.flight.landed; g = r.foresee(n) {
			news := r.news
			r.mu.Unlock()
			err := sleep(ctx, news, n.deadline())
			if r.mu.Lock(); err != nil {
				return e, err
			} else if r.layout != l {
				return e, ErrReloaded
			}
		}
		needs = l.follow(needs, n, g)
		forecast := report.Forecast{Table: n.table.Name, Policy: n.policy().Settings(), Why: n.why(g)}
		if n.via != n.table.Name {
			forecast.Via = n.via
		}
		own, decided := decisions[g]
		if !decided {
			own = Refreshed
		}
		forecast.Decision, decision = string(own), furthest(decision, own)
		e.Tables = append(e.Tables, forecast)
	}
	e.Decision = string(decision)
	return e, nil
}

// foresee judges a need, and books its one probe if it wants that.
func (r *Refresher) foresee(n *need) ground {
	g := n.judge(n.table.knowledge, time.Now())
	if g == unprobed && n.flight == nil {
		n.waiting, n.flight = probing, r.book(probing, byCommand, n.table, n.horizon(), n.priority)
	}
	return g
}

func (n *need) why(g ground) string {
	t, spell := n.table, catalog.SpellDuration
	ago := func(then time.Time) string { return spell(max(n.arrived.Sub(then), 0).Round(time.Millisecond)) }
	number := func(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }
	found := "changed rows: " + number(t.probe.Behind)
	if t.Measure.SQL != "" {
		found = t.Measure.SQL + " of the changed rows: " + number(t.probe.Behind)
	}
	stalls := fmt.Sprintf("; the query would wait up to %s for a load", spell(n.budget))
	switch {
	case g == noFreshness:
		return "no freshness is asked for"
	case g == ranLately:
		return fmt.Sprintf("the statement last completed %s ago, within a freshness of %s", ago(n.lastRun), spell(n.freshness))
	case g == upToDate:
		return fmt.Sprintf("it was up to date %s ago, within a freshness of %s", ago(t.clean), spell(n.freshness))
	case g == loaded:
		return "a load that was under way has brought it up to date"
	case g == sourceDown:
		return t.failure.cause
	case g == outOfTime:
		return "no probe ended within the budget of " + spell(n.budget)
	case g == fewChanges && !t.clean.Before(n.horizon()):
		return "nothing has changed at its source"
	case g == fewChanges:
		return fmt.Sprintf("%s, and max_behind is %s", found, number(n.maxBehind))
	case t.probe.Known && n.maxBehind == 0 && t.probe.Behind <= 0:
		return "rows have changed, and max_behind is 0" + stalls
	case t.probe.Known:
		return fmt.Sprintf("%s, but max_behind is %s%s", found, number(n.maxBehind), stalls)
	}
	return "its source cannot tell cheaply how much has changed" + stalls
}
