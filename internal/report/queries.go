package report

import "time"

// Query is a registered statement: all those that differ only in their literals.
type Query struct {
	ID     string   `json:"id"`
	Shape  string   `json:"shape"`
	Tables []string `json:"tables"`
	Runs   int64    `json:"runs"`
	// Decisions counts its runs by what was decided.
	Decisions      map[string]int64 `json:"decisions"`
	StalledSeconds float64          `json:"stalled_seconds"`
	LastStarted    time.Time        `json:"last_started,omitzero"`
	LastCompleted  time.Time        `json:"last_completed,omitzero"`
	// GapSeconds is from the completion before its last start to that start. It is nil until there has been one.
	GapSeconds *float64 `json:"gap_seconds"`
	// Pin has the settings of the policy that is pinned on it.
	Pin map[string]string `json:"pin,omitempty"`
}

// Explanation is what would be decided if a statement arrived now.
type Explanation struct {
	ID       string     `json:"id"`
	Shape    string     `json:"shape"`
	Pinned   bool       `json:"pinned"`
	Decision string     `json:"decision"`
	Tables   []Forecast `json:"tables"`
}

// Forecast is what would be decided for one table of a source.
type Forecast struct {
	Table    string            `json:"table"`
	Via      string            `json:"via,omitempty"` // the table with SQL through which it is read
	Policy   map[string]string `json:"policy"`
	Decision string            `json:"decision"`
	Why      string            `json:"why"`
}
