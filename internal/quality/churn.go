package quality

import "time"

// Churn is what has been seen of how fast a table's rows change.
type Churn struct {
	Changed int64   `json:"changed"`  // rows that were edited or deleted
	RowDays float64 `json:"row_days"` // rows watched, times the days for which they were
	Peak    int64   `json:"peak"`     // the most rows watched at once
}

// Observe records that changed of rows were edited or deleted during a stretch of time.
func (c *Churn) Observe(rows, changed int64, during time.Duration) {
	c.Changed += changed
	c.RowDays += float64(rows) * max(0, float64(during)/float64(day))
	c.Peak = max(c.Peak, rows)
}

// Rate is the share of rows that change in a day. The table counts as watched
// for at least a day, or two loads a second apart would give an absurd rate.
func (c Churn) Rate() float64 {
	if c.Peak == 0 {
		return 0
	}
	return float64(c.Changed) / max(c.RowDays, float64(c.Peak))
}
