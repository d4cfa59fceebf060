package config

import (
	"time"

	"github.com/bulkhead/bulkhead/internal/catalog"
)

var refreshKeys = keys{
	of:    "refresh",
	known: []string{"freshness", "max_behind", "budget", "priority", "every", "on_budget", "measure", "since"},
}

// refresh checks a refresh policy, and returns its measure.
func (r *reader) refresh(n *node) catalog.Expression {
	f := r.fields(n, refreshKeys)
	r.duration(f.get("freshness"), 0)
	r.duration(f.get("budget"), 0)
	r.positiveDuration(f.get("every"), 15*time.Minute)
	r.number(f.get("max_behind"), 0)
	r.choice(f.get("priority"), "high", "normal", "low")
	r.choice(f.get("on_budget"), "continue", "cancel", "fail")
	r.choice(f.get("since"), "last_run")
	return r.expression(f.get("measure"))
}
