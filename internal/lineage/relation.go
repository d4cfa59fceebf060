package lineage

import (
	"maps"
	"regexp"
	"slices"

	"github.com/bulkhead/bulkhead/internal/catalog"
)

// value stands for what a column holds. Columns that share one are equal, or
// both null, in every row.
type value struct {
	typ   catalog.Type
	typed bool
}

// sameType reports whether two values meet without a cast, which could make unequal ones equal.
func sameType(a, b *value) bool { return a.typed && b.typed && a.typ == b.typ }

type column struct {
	table, name string // folded; empty if it has none, or one that DuckDB makes up
	value       *value // nil for a gap: any number of columns, of which nothing is known
	merged      bool   // USING put another in its place, so only table.name and table.* reach it
}

func (c column) isGap() bool { return c.value == nil }

// pins are the values that all rows of some set have equal to the tenant whose input changed.
type pins map[*value]bool

// relation is what is known of a query's rows, or of those of a FROM clause.
type relation struct {
	columns []column
	equal   [][2]*value // in every row, null counting as equal to null
	// changes has an entry for each way that the input's change adds or removes
	// rows here. There is none if the input is not read.
	changes []pins
}

// spread adds to p all that is equal to what it has.
func (p pins) spread(equal [][2]*value) pins {
	all := maps.Clone(p)
	for grown := true; grown; {
		grown = false
		for _, pair := range equal {
			if all[pair[0]] != all[pair[1]] {
				all[pair[0]], all[pair[1]], grown = true, true, true
			}
		}
	}
	return all
}

// among returns the pins that are values of these columns.
func (p pins) among(columns []column) pins {
	kept := pins{}
	for _, c := range columns {
		if p[c.value] {
			kept[c.value] = true
		}
	}
	return kept
}

// pinned reports whether every row that the change adds or removes has the tenant in v.
func (r relation) pinned(v *value) bool {
	return !slices.ContainsFunc(r.changes, func(p pins) bool { return !p.spread(r.equal)[v] })
}

// partition accounts for a step in which rows affect each other if they agree in keys.
func (r *relation) partition(keys []column) {
	changes := make([]pins, len(r.changes))
	for i, p := range r.changes {
		changes[i] = p.spread(r.equal).among(keys)
	}
	r.changes = changes
}

// as returns the relation as a table of a FROM clause. Its values are new, as a query can stand there twice.
func (r relation) as(table string, aliases []string) relation {
	out, pinned := relation{}, pins{}
	renewed := map[*value]*value{}
	for _, c := range r.columns {
		if !c.isGap() && renewed[c.value] == nil {
			fresh := new(*c.value)
			for v := range (pins{c.value: true}).spread(r.equal) {
				renewed[v] = fresh
			}
			pinned[fresh] = r.pinned(c.value)
		}
		out.columns = append(out.columns, column{table: table, name: c.name, value: renewed[c.value]})
	}
	for i, alias := range aliases {
		if i == len(out.columns) || out.columns[i].isGap() {
			// It is not known which columns the remaining aliases take, so nothing is of the rest.
			out.columns = append(out.columns[:i], column{table: table, value: &value{}}, column{table: table})
		}
		out.columns[i].name = alias
	}
	dropDoubtfulNames(out.columns)
	if len(r.changes) > 0 {
		out.changes = []pins{pinned}
	}
	return out
}

// madeUp matches the names that DuckDB may give to an expression, or to the second column of a name.
var madeUp = regexp.MustCompile(`[^\pL\pN_]|(^|_)\d+$|^null$`)

// dropDoubtfulNames removes each name that an earlier column could have
// taken, since a name means the first column that has it. The values stay, for *.
func dropDoubtfulNames(columns []column) {
	taken := map[string]bool{}
	var gap, nameless bool
	for i, c := range columns {
		gap = gap || c.isGap()
		if gap || c.name == "" || taken[c.name] || nameless && madeUp.MatchString(c.name) {
			columns[i].name, nameless = "", true
		}
		taken[c.name] = true
	}
}

// find returns the index of the one column that a name, with or without a table, means; or -1.
// A gap could hold the name too, but DuckDB would then refuse it as ambiguous.
func find(columns []column, table, name string) int {
	matches := func(c column) bool {
		return c.name == name && name != "" && (table == "" && !c.merged || table != "" && c.table == table)
	}
	i := slices.IndexFunc(columns, matches)
	if i < 0 || slices.ContainsFunc(columns[i+1:], matches) {
		return -1
	}
	return i
}

// resolve returns the value that an expression is a plain copy of, or else one that is equal to no other.
func resolve(columns []column, e node) *value {
	i := -1
	switch path := e.names("column_names"); {
	case e.text("class") == "CONSTANT" && e.child("value").child("type").text("id") == "VARCHAR":
		return &value{typ: catalog.Type{Kind: catalog.Text}, typed: true}
	case e.text("class") != "COLUMN_REF":
	case len(path) == 1:
		i = find(columns, "", path[0])
	case len(path) == 2:
		i = find(columns, path[0], path[1])
	}
	if i < 0 {
		return &value{}
	}
	return columns[i].value
}

// equalities returns the pairs of values that are equal wherever a condition is true.
func equalities(columns []column, condition node) (equal [][2]*value) {
	switch condition.text("type") {
	case "CONJUNCTION_AND":
		for _, part := range condition.nodes("children") {
			equal = append(equal, equalities(columns, part)...)
		}
	case "COMPARE_EQUAL", "COMPARE_NOT_DISTINCT_FROM":
		if a, b := resolve(columns, condition.child("left")), resolve(columns, condition.child("right")); sameType(a, b) {
			equal = append(equal, [2]*value{a, b})
		}
	}
	return equal
}
