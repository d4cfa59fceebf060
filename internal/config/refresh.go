package config

import "time"

var refreshKeys = keys{
	of:    "refresh",
	known: []string{"freshness", "max_behind", "budget", "priority", "every", "on_budget", "measure", "since"},
}

// refresh checks a refresh policy. Loads run only when asked for, so the catalog has no use for it.
func (r *reader) refresh(n *node) {
	f := r.fields(n, refreshKeys)
	r.duration(f.get("freshness"), 0)
	r.duration(f.get("budget"), 0)
	if every := f.get("every"); r.duration(every, time.Minute) == 0 {
		r.invalid(every, "write a duration above zero, like 15m")
	}
	r.number(f.get("max_behind"), 0)
	r.choice(f.get("priority"), "high", "normal", "low")
	r.choice(f.get("on_budget"), "continue", "cancel", "fail")
	r.choice(f.get("since"), "last_run")
	r.expression(f.get("measure"))
}
