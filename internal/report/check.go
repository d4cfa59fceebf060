package report

// Check is what was found in the configuration and the sources.
type Check struct {
	Tables []TableCheck `json:"tables"`
	// Plan has the changes that the next load makes to the warehouse's tables.
	Plan []string `json:"plan"`
	// Drops is set if some of them drop stored data, so that the load needs --allow-drop.
	Drops    bool     `json:"drops"`
	Warnings []string `json:"warnings"`
	// Findings are about databases: their connections, privileges and settings.
	Findings []Finding `json:"findings"`
}

// Finding is something that is wrong at a source, or worth a warning.
type Finding struct {
	Source  string `json:"source"`
	Table   string `json:"table,omitempty"`
	Message string `json:"message"`
	Mend    string `json:"mend,omitempty"` // the statement or the setting that mends it
	Warning bool   `json:"warning"`        // loads work all the same
}

// TableCheck is what was found for one table.
type TableCheck struct {
	Table string `json:"table"`
	// Database is set if Files are tables of databases.
	Database bool        `json:"database,omitempty"`
	Files    []FileCheck `json:"files"`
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
