package lineage

import (
	"slices"
	"strconv"
	"strings"

	"github.com/bulkhead/bulkhead/internal/catalog"
)

// need says that a table cannot be settled before another: by a reference, or else as it reads it.
type need struct {
	of, on    *catalog.Table
	reference *catalog.Reference
}

func (g *Graph) needs(t *catalog.Table) []need {
	var needs []need
	for _, in := range g.Inputs(t) {
		needs = append(needs, need{of: t, on: in.Table})
	}
	for _, ref := range t.References {
		needs = append(needs, need{of: t, on: ref.Parent, reference: ref})
	}
	return needs
}

// order finds the stages.
func (g *Graph) order(cat *catalog.Catalog) error {
	var all []need
	for _, t := range cat.Tables {
		all = append(all, g.needs(t)...)
	}
	for _, n := range all {
		if n.reference != nil {
			continue
		}
		if back, found := g.path(n.on, n.of, map[*catalog.Table]bool{}); found {
			return loopMistake(append([]need{n}, back...))
		}
	}
	// Only references go round in circles now, and they add no stage, so this ends.
	stage, last := map[*catalog.Table]int{}, 0
	for moved := true; moved; {
		moved = false
		for _, n := range all {
			least := stage[n.on]
			if n.reference == nil {
				least++
			}
			if stage[n.of] < least {
				stage[n.of], last, moved = least, max(last, least), true
			}
		}
	}
	for _, n := range all {
		// A late source table leads, by references, to one that refers to a late table with SQL.
		if cat.Together && n.of.Source != nil && n.on.Source == nil && stage[n.on] > 0 {
			return mistake(n.on, "runs after the gate of the source tables, which together: true makes one step, so %q cannot refer to it; "+
				"remove reference %q, or together", n.of.Name, n.reference.Name)
		}
	}
	g.stages = make([][]*catalog.Table, last+1)
	for _, t := range cat.Tables {
		g.stages[stage[t]] = append(g.stages[stage[t]], t)
	}
	return nil
}

// path returns a chain of needs that leads from one table to another.
func (g *Graph) path(from, to *catalog.Table, seen map[*catalog.Table]bool) ([]need, bool) {
	if from == to || seen[from] {
		return nil, from == to
	}
	seen[from] = true
	for _, n := range g.needs(from) {
		if rest, found := g.path(n.on, to, seen); found {
			return append([]need{n}, rest...), true
		}
	}
	return nil, false
}

func loopMistake(loop []need) error {
	steps := make([]string, len(loop))
	for i, n := range loop {
		verb := "reads "
		if n.reference != nil {
			verb = "refers to "
		}
		steps[i] = verb + strconv.Quote(n.on.Name)
	}
	remedy := "a table cannot be built from itself, so read the tables that it comes from"
	if i := slices.IndexFunc(loop, func(n need) bool { return n.reference != nil }); i >= 0 {
		remedy = "each would have to pass the gate before the other, so remove reference " +
			strconv.Quote(loop[i].reference.Name) + " of " + strconv.Quote(loop[i].of.Name)
	}
	return mistake(loop[0].of, "%s; %s", strings.Join(steps, ", which "), remedy)
}
