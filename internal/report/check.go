package report

// Check is what was found in the configuration and the sources.
type Check struct {
	Tables []TableCheck `json:"tables"`
	// Plan has the changes that the next load makes to the warehouse's tables.
	Plan     []string `json:"plan"`
	Warnings []string `json:"warnings"`
}

// TableCheck is what was found for one table.
type TableCheck struct {
	Table string      `json:"table"`
	Files []FileCheck `json:"files"`
	// Problems are failures that belong to no one file.
	Problems []string `json:"problems"`
}

// FileCheck is what was found in one file.
type FileCheck struct {
	File string `json:"file"`
	Rows int64  `json:"rows"`
	// Unreadable counts the rows that break a format or type rule.
	Unreadable int64             `json:"unreadable"`
	Detected   map[string]string `json:"detected"`
	Ignored    []string          `json:"ignored"` // columns that the table does not declare
	Problem    string            `json:"problem,omitempty"`
}
