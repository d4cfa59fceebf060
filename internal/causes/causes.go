// Package causes groups error rows by what went wrong first. A row that only
// refers to an invalid or missing row is a consequence, and is counted under
// that row, however many references lie between them.
package causes

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/bulkhead/bulkhead/internal/report"
)

// Scan streams error rows. It gives the same rows in the same order each time,
// and stops with the error that yield returns.
type Scan func(yield func(report.ErrorRow) error) error

// Group is one kind of cause: the rows of a table that break the same rules,
// or the keys that are missing from a table.
type Group struct {
	Table   string
	Missing bool     // the causes are keys that Table lacks, not rows of it
	Rules   []string // that the rows break; if Missing, that the rows which refer to the keys break
	Causes  int64    // how many rows or keys
	// Rows counts the listed rows that the group explains, and Fragments divides them.
	Rows      int64
	Fragments []Count
	// Dependents counts, for each table, those of Rows that are consequences.
	Dependents []Count
	Examples   []Cause // those with the most dependents first
}

// Cause is one invalid row, or one missing key.
type Cause struct {
	Row        report.ErrorRow // for a missing key, the first row that refers to it
	MissingKey []string
	Dependents []Count // for each table
}

// Count is a number of rows in a table or a fragment. Lists of them have the largest first.
type Count struct {
	Name string
	Rows int64
}

// Find groups the listed rows, the largest group first, with up to examples causes for each.
// Others has the error rows that a filter left out: they are not counted, but may be causes.
//
// Find scans twice, so that it keeps a few numbers for each row, and the text of the examples only.
func Find(listed, others Scan, examples int) ([]Group, error) {
	g := newGraph()
	if err := listed(g.add); err != nil {
		return nil, err
	}
	g.listed = len(g.rows)
	if len(g.links) > 0 {
		if err := others(g.add); err != nil {
			return nil, err
		}
	}
	g.resolve()
	groups, chosen := g.summarise(examples)
	return groups, g.fill(chosen, listed, others)
}

var errEnough = errors.New("every example is found")

// fill gives the chosen causes their text. It scans only as far as the last of them.
func (g *graph) fill(chosen map[int32]*Cause, scans ...Scan) error {
	var ordinal int32
	take := func(row report.ErrorRow) error {
		if cause := chosen[ordinal]; cause != nil {
			cause.Row = row
			if link, missing := g.missing[ordinal]; missing && int(link.fault) < len(row.Faults) {
				cause.MissingKey = row.Faults[link.fault].ParentKey
			}
			if delete(chosen, ordinal); len(chosen) == 0 {
				return errEnough
			}
		}
		ordinal++
		return nil
	}
	for _, scan := range scans {
		if len(chosen) == 0 {
			break
		}
		if err := scan(take); err != nil && !errors.Is(err, errEnough) {
			return err
		}
	}
	return nil
}

// tally is a group while its rows are counted.
type tally struct {
	group                 Group
	roots                 []int32
	fragments, dependents map[string]int64
}

// summarise returns the groups, and their examples by row, which still lack their text.
func (g *graph) summarise(examples int) ([]Group, map[int32]*Cause) {
	tallies, weights := g.count()
	groups := make([]Group, len(tallies))
	chosen := map[int32]*Cause{}
	for i, t := range tallies {
		groups[i] = t.group
		groups[i].Causes = int64(len(t.roots))
		groups[i].Fragments, groups[i].Dependents = largestFirst(t.fragments), largestFirst(t.dependents)
		roots := g.choose(t.roots, weights, examples)
		groups[i].Examples = make([]Cause, len(roots))
		for j, root := range roots {
			chosen[root] = &groups[i].Examples[j]
		}
	}
	dependents := map[int32]map[string]int64{}
	for i, row := range g.rows[:g.listed] {
		if chosen[row.root] != nil && g.isConsequence(i) {
			if dependents[row.root] == nil {
				dependents[row.root] = map[string]int64{}
			}
			dependents[row.root][g.names[row.table]]++
		}
	}
	for root, counts := range dependents {
		chosen[root].Dependents = largestFirst(counts)
	}
	slices.SortStableFunc(groups, func(a, b Group) int { return cmp.Compare(b.Rows, a.Rows) })
	return groups, chosen
}

// count puts each listed row in its cause's group. A cause's weight is the number of rows that it explains.
func (g *graph) count() (tallies []*tally, weights []int32) {
	type kind struct{ table, rules int32 }
	byKind := map[kind]*tally{}
	weights = make([]int32, len(g.rows))
	for i, row := range g.rows[:g.listed] {
		root := g.rows[row.root]
		k := kind{root.table, root.rules}
		link, missing := g.missing[row.root]
		if missing {
			k = kind{link.parent, none}
		}
		t := byKind[k]
		if t == nil {
			t = &tally{fragments: map[string]int64{}, dependents: map[string]int64{}}
			t.group = Group{Table: g.names[k.table], Missing: missing}
			byKind[k], tallies = t, append(tallies, t)
		}
		if weights[row.root]++; weights[row.root] == 1 {
			t.roots = append(t.roots, row.root)
			if missing {
				t.addRules(link.rule, g)
			} else if t.group.Rules == nil {
				t.addRules(root.rules, g)
			}
		}
		t.group.Rows++
		t.fragments[g.names[row.fragment]]++
		if g.isConsequence(i) {
			t.dependents[g.names[row.table]]++
		}
	}
	return tallies, weights
}

func (t *tally) addRules(rules int32, g *graph) {
	for rule := range g.rulesOf(rules) {
		if !slices.Contains(t.group.Rules, rule) {
			t.group.Rules = append(t.group.Rules, rule)
		}
	}
}

// choose picks the heaviest causes. Among equals it takes one from each fragment in turn.
func (g *graph) choose(roots, weights []int32, limit int) []int32 {
	type candidate struct{ root, turn int32 }
	candidates, seen := make([]candidate, len(roots)), map[int32]int32{}
	for i, root := range roots {
		candidates[i] = candidate{root: root}
		if len(roots) > limit {
			candidates[i].turn = seen[g.rows[root].fragment]
			seen[g.rows[root].fragment]++
		}
	}
	slices.SortFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(weights[b.root], weights[a.root]), cmp.Compare(a.turn, b.turn), cmp.Compare(a.root, b.root))
	})
	chosen := make([]int32, min(limit, len(roots)))
	for i := range chosen {
		chosen[i] = candidates[i].root
	}
	return chosen
}

func largestFirst(counts map[string]int64) []Count {
	var list []Count
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		list = append(list, Count{name, counts[name]})
	}
	slices.SortStableFunc(list, func(a, b Count) int { return cmp.Compare(b.Rows, a.Rows) })
	return list
}
