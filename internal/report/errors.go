package report

import "time"

// ErrorRow is one row that breaks a rule.
type ErrorRow struct {
	Table    string   `json:"table"`
	Fragment string   `json:"fragment"`
	Rules    []string `json:"rules"`
	Message  string   `json:"message"` // Faults' messages, joined
	File     string   `json:"file"`
	Line     int64    `json:"line"`
	Sheet    string   `json:"sheet,omitempty"`
	Cell     string   `json:"cell,omitempty"` // of the first rule that is about a column, such as C18
	// Warning is set if the row is valid, and breaks only rules that are listed under warn.
	Warning   bool      `json:"warning,omitempty"`
	FirstSeen time.Time `json:"first_seen"`
	// Values has every declared column, as the source spelled it. It is empty
	// when the row is listed for a fragment that it is only counted against.
	Values map[string]string `json:"values"`
	// Text is the line itself, if it could not be split.
	Text string `json:"text,omitempty"`
	// CountedAgainst has the other fragments that would lose rows from this row's file.
	CountedAgainst []string `json:"counted_against,omitempty"`

	// Key is the row's key as plain text, or nil if it has no readable one.
	Key    []string `json:"-"`
	Faults []Fault  `json:"-"` // one for each of Rules, less a not_null that only echoes a type error
}

// Fault is one rule that a row breaks.
type Fault struct {
	Rule    string
	Message string
	// For a reference: the table referred to, and the key as plain text.
	Parent    string
	ParentKey []string
}

// ErrorFilter chooses error rows. An empty field chooses all.
type ErrorFilter struct {
	Table, Fragment string
	// Warnings chooses the rows that break a rule listed under warn, in place of the errors.
	Warnings bool
}
