// Package refresh decides when a query is stalled for a load, and when tables are loaded by themselves.
package refresh

import (
	"time"

	"github.com/bulkhead/bulkhead/internal/catalog"
)

// Query is one run of a reader's statement.
type Query struct {
	// Tables are the declared tables that it reads. A table's history counts as the table.
	Tables []string
	// Shape is its text without literals, by which it is registered. Without one it is not.
	Shape   string
	Arrived time.Time
	// User is the policy of its login, and Session what SET has said.
	User, Session catalog.Policy
	// Tenant is set for a reader who can only loosen the policy, and is told nothing of sources.
	Tenant bool
}

// Decision is what was done about a query's freshness.
type Decision string

// The decisions, in the order in which they are tried.
const (
	Fresh      Decision = "fresh"
	FewChanges Decision = "few_changes"
	Refreshed  Decision = "refreshed"
	OverBudget Decision = "over_budget"
)

// Outcome is what became of a query before it ran.
type Outcome struct {
	Decision Decision // the furthest down the list among its tables
	Stalled  time.Duration
	Notices  []string // for the reader: why the answer may be older than it asked for
}

// BudgetError is what a query gets in place of an old answer, under on_budget: fail.
type BudgetError struct{ Message string }

func (e *BudgetError) Error() string { return e.Message }
