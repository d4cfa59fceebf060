package catalog

import "slices"

// Components groups the tables that reach each other by the references that
// follow accepts. A group comes after every group that it refers to.
func (c *Catalog) Components(follow func(*Reference) bool) [][]*Table {
	// Tarjan's algorithm: low is the earliest visit that a table can get back to.
	var groups [][]*Table
	var stack []*Table
	low, grouped := map[*Table]int{}, map[*Table]bool{}
	var visit func(*Table)
	visit = func(t *Table) {
		order := len(low) + 1
		low[t] = order
		stack = append(stack, t)
		for _, r := range t.References {
			if !follow(r) {
				continue
			}
			if low[r.Parent] == 0 {
				visit(r.Parent)
			}
			if !grouped[r.Parent] {
				low[t] = min(low[t], low[r.Parent])
			}
		}
		if low[t] == order {
			i := slices.Index(stack, t)
			groups = append(groups, slices.Clone(stack[i:]))
			for _, member := range stack[i:] {
				grouped[member] = true
			}
			stack = stack[:i]
		}
	}
	for _, t := range c.Tables {
		if low[t] == 0 {
			visit(t)
		}
	}
	return groups
}
