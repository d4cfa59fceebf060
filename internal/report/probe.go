package report

// Probe is how far a table is behind its source.
type Probe struct {
	Table string `json:"table"`
	// Behind is the number of changed rows, or the value of Measure over them. It is nil if the source cannot tell cheaply.
	Behind  *float64 `json:"behind"`
	Measure string   `json:"measure,omitempty"`
	Problem string   `json:"problem,omitempty"`
}
