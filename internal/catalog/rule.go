package catalog

import "strings"

// Rules that have no subject, and the prefixes of those that have one.
const (
	RuleFormat    = "format"
	RuleKey       = "key"
	RuleFragment  = "fragment"
	RuleType      = "type:"
	RuleNotNull   = "not_null:"
	RuleUnique    = "unique:"
	RuleCheck     = "check:"
	RuleReference = "reference:"
)

// Rule is the name under which the check is reported.
func (c *Check) Rule() string { return RuleCheck + c.Name }

// Rule is the name under which the reference is reported.
func (r *Reference) Rule() string { return RuleReference + r.Name }

// UniqueRule is the name under which a unique constraint is reported.
func UniqueRule(columns []*Column) string { return RuleUnique + strings.Join(Names(columns), ",") }
