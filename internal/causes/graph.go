package causes

import (
	"cmp"
	"hash/maphash"
	"iter"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/report"
)

const (
	none          = -1
	ruleSeparator = "\x00"
)

// graph has the error rows, numbered in the order of the scan, and their broken references.
type graph struct {
	rows   []node
	listed int // how many of the first rows are listed
	links  []link
	// byKey finds an invalid row by the hash of its table and key. A collision
	// would only count a row under the wrong cause, so 64 bits are enough.
	byKey map[uint64]int32
	seed  maphash.Seed
	// missing has, for each missing key, the first row that refers to it. That row stands for the key.
	missing map[int32]link

	names   []string
	numbers map[string]int32
}

// node is an error row. Its names are indexes into graph.names.
type node struct {
	table, fragment int32
	rules           int32 // its own faults; its references if it has no other
	root            int32 // the row that is, or stands for, its cause
}

// link is a broken reference of a row that has no fault of its own.
type link struct {
	key          uint64
	child, fault int32
	parent, rule int32 // names
}

func newGraph() *graph {
	return &graph{byKey: map[uint64]int32{}, seed: maphash.MakeSeed(), missing: map[int32]link{}, numbers: map[string]int32{}}
}

func (g *graph) add(row report.ErrorRow) error {
	ordinal := int32(len(g.rows)) //nolint:gosec // Memory ends long before two billion rows.
	var own []string
	for _, fault := range row.Faults {
		if fault.Parent == "" {
			own = append(own, fault.Rule)
		}
	}
	n := node{table: g.number(row.Table), fragment: g.number(row.Fragment), root: ordinal}
	if len(own) == 0 {
		own, n.root = row.Rules, none
		var i int32
		for _, fault := range row.Faults {
			g.links = append(g.links, link{
				key: g.hash(fault.Parent, fault.ParentKey), child: ordinal, fault: i,
				parent: g.number(fault.Parent), rule: g.number(fault.Rule),
			})
			i++
		}
	}
	n.rules = g.number(strings.Join(own, ruleSeparator))
	g.rows = append(g.rows, n)
	// A row that only has warnings is valid, so it is nobody's cause.
	if row.Key != nil && !row.Warning {
		key := g.hash(row.Table, row.Key)
		if _, taken := g.byKey[key]; !taken {
			g.byKey[key] = ordinal
		}
	}
	return nil
}

// resolve gives every row its root. It walks breadth first from the causes to
// their dependents, so a loop is entered where it broke, and depth costs no stack.
func (g *graph) resolve() {
	standIns := map[uint64]int32{}
	inner := g.links[:0]
	for _, l := range g.links {
		if _, invalid := g.byKey[l.key]; invalid {
			inner = append(inner, l)
		} else if g.rows[l.child].root == none {
			if _, seen := standIns[l.key]; !seen {
				standIns[l.key], g.missing[l.child] = l.child, l
			}
			g.rows[l.child].root = standIns[l.key]
		}
	}
	type edge struct{ parent, child int32 }
	edges := make([]edge, len(inner))
	for i, l := range inner {
		edges[i] = edge{g.byKey[l.key], l.child}
	}
	g.links, g.byKey = nil, nil
	slices.SortStableFunc(edges, func(a, b edge) int { return cmp.Compare(a.parent, b.parent) })

	spread := func(queue []int32) {
		for ; len(queue) > 0; queue = queue[1:] {
			parent := queue[0]
			i, _ := slices.BinarySearchFunc(edges, parent, func(e edge, p int32) int { return cmp.Compare(e.parent, p) })
			for ; i < len(edges) && edges[i].parent == parent; i++ {
				if child := edges[i].child; g.rows[child].root == none {
					g.rows[child].root, queue = g.rows[parent].root, append(queue, child)
				}
			}
		}
	}
	var known, unknown []int32
	for i := int32(0); int(i) < len(g.rows); i++ {
		if g.rows[i].root == none {
			unknown = append(unknown, i)
		} else {
			known = append(known, i)
		}
	}
	spread(known)
	// What is left has no cause in sight, as in a closed loop. Its first row stands for it.
	for _, i := range unknown {
		if g.rows[i].root == none {
			g.rows[i].root = i
			spread([]int32{i})
		}
	}
}

func (g *graph) isConsequence(i int) bool {
	root := g.rows[i].root
	_, missing := g.missing[root]
	return missing || int(root) != i
}

func (g *graph) rulesOf(rules int32) iter.Seq[string] {
	return strings.SplitSeq(g.names[rules], ruleSeparator)
}

func (g *graph) number(name string) int32 {
	n, ok := g.numbers[name]
	if !ok {
		n = int32(len(g.names)) //nolint:gosec // There are a few names for each row at most.
		g.names, g.numbers[name] = append(g.names, name), n
	}
	return n
}

func (g *graph) hash(table string, key []string) uint64 {
	var h maphash.Hash
	h.SetSeed(g.seed)
	for _, part := range append([]string{table}, key...) {
		maphash.WriteComparable(&h, len(part))
		_, _ = h.WriteString(part) // it never fails
	}
	return h.Sum64()
}
