package config

import (
	"time"

	"github.com/bulkhead/bulkhead/internal/catalog"
)

var refreshKeys = keys{
	of: "refresh",
	known: []string{
		"freshness", "max_behind", "budget", "priority", "every", "on_budget", "measure", "since",
		"demand_changes", "demand_queries", "demand_window",
	},
}

// refresh reads when a table is loaded, and how its changes are measured.
func (r *reader) refresh(t *tableDraft) {
	f := r.fields(t.fields.get("refresh"), refreshKeys)
	// A table with SQL is loaded with those that it reads, and can only have them loaded sooner.
	every := 15 * time.Minute
	if t.fields.get("sql") != nil {
		every = catalog.Off
	}
	t.Measure = r.expression(f.get("measure"))
	t.Refresh = catalog.Refresh{
		Policy: catalog.Policy{
			Priority: catalog.Priority(r.choice(f.get("priority"), "high", "normal", "low")),
			OnBudget: catalog.OnBudget(r.choice(f.get("on_budget"), "continue", "cancel", "fail")),
			Since:    catalog.Since(r.choice(f.get("since"), "last_read", "last_run")),
		},
		Every:         r.positiveDuration(f.get("every"), every),
		DemandChanges: r.number(f.get("demand_changes"), 1000),
		DemandQueries: r.count(f.get("demand_queries"), 1, 10),
		DemandWindow:  r.positiveDuration(f.get("demand_window"), 5*time.Minute),
	}
	for _, name := range []string{"freshness", "max_behind", "budget"} {
		if text, ok := r.text(f.get(name)); ok {
			if err := t.Refresh.Policy.Set(name, text); err != nil {
				r.errorf(f.get(name).at, "%v", err)
			}
		}
	}
}
