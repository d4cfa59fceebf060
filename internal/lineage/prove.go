package lineage

import (
	"slices"

	"github.com/bulkhead/bulkhead/internal/catalog"
)

// The proof supposes that the input changes only in rows that have one value,
// the tenant, in one of its by columns. It follows the rows that are added or
// removed up the syntax tree, keeping the columns in which they must all have
// that value. A change to a whole fragment is a series of such changes.
//
// It may take the query to be one that DuckDB accepts, as any other has no
// result. Whatever it does not recognise has unknown columns, and changes anywhere.

func separable(root node, t, input *catalog.Table, known names) bool {
	ours, theirs := t.Fragment.By, input.Fragment.By
	if len(ours) == 0 || len(ours) != len(theirs) {
		return false
	}
	for i, by := range ours {
		// Doubles can be equal and spelled differently, as 0 and -0 are.
		if by.Type != theirs[i].Type || by.Type.Kind == catalog.Double {
			return false
		}
		p := prover{known: known, input: input, tenant: theirs[i], defined: map[*cte]relation{}}
		result := p.query(root, nil).as("", nil)
		if at := find(result.columns, "", fold(by.Name)); at < 0 || !result.pinned(result.columns[at].value) {
			return false
		}
	}
	return true
}

type prover struct {
	known   names
	input   *catalog.Table
	tenant  *catalog.Column
	defined map[*cte]relation
}

// reads reports whether any of these pieces of a query depends on the input.
func (p *prover) reads(scope *cte, pieces ...node) (reads bool) {
	for _, piece := range pieces {
		walk(piece, scope, func(n node, at *cte) {
			if reads || n.text("type") != "BASE_TABLE" {
				return
			}
			// The walk passes through the definitions inside the piece by itself.
			switch c := at.find(n); c {
			case nil:
				reads = p.known[n.name("table_name")].Table == p.input
			case scope.find(n):
				reads = len(p.definition(c).changes) > 0
			}
		})
	}
	return reads
}

// unknown is all that can be said of any query or table.
func (p *prover) unknown(n node, scope *cte) relation {
	r := relation{columns: []column{{}}}
	if p.reads(scope, n) {
		r.changes = []pins{{}}
	}
	return r
}

func (p *prover) definition(c *cte) relation {
	r, ok := p.defined[c]
	if !ok {
		r = p.query(c.query, c.outer).as("", c.aliases)
		p.defined[c] = r
	}
	return r
}

func (p *prover) query(n node, outer *cte) relation {
	scope := outer.with(n)
	var r relation
	switch n.text("type") {
	case "SELECT_NODE":
		// ROLLUP and its kin blank the keys of some rows.
		if n.length("group_sets") > 1 {
			return p.unknown(n, outer)
		}
		r = p.selection(n, scope)
	case "SET_OPERATION_NODE":
		if !n.has("left") || !n.has("right") || p.reads(scope, n.nodes("modifiers")...) {
			return p.unknown(n, outer)
		}
		r = combine(p.query(n.child("left"), scope).as("", nil), p.query(n.child("right"), scope).as("", nil), n.text("setop_type") == "UNION_BY_NAME")
	default:
		return p.unknown(n, outer)
	}
	for _, m := range n.nodes("modifiers") {
		// A selection has dealt with its DISTINCT ON. What is left is LIMIT, where any row can displace any other.
		if kind := m.text("type"); kind != "ORDER_MODIFIER" && (kind != "DISTINCT_MODIFIER" || n.has("setop_type")) {
			r.partition(nil)
		}
	}
	return r
}

// combine is UNION, INTERSECT or EXCEPT: each changes only in rows that a side changed in.
func combine(left, right relation, byName bool) relation {
	var r relation
	pinned := pins{}
	for i, c := range left.columns {
		other := i
		if byName {
			other = find(right.columns, "", c.name)
		}
		if c.isGap() || !byName && (i >= len(right.columns) || right.columns[i].isGap()) {
			break
		}
		v := &value{}
		if other >= 0 && sameType(c.value, right.columns[other].value) {
			*v = *c.value
			pinned[v] = left.pinned(c.value) && right.pinned(right.columns[other].value)
		}
		r.columns = append(r.columns, column{name: c.name, value: v})
	}
	if byName || len(r.columns) < len(left.columns) {
		r.columns = append(r.columns, column{})
	}
	if len(left.changes)+len(right.changes) > 0 {
		r.changes = []pins{pinned}
	}
	return r
}

// selection follows one SELECT. GROUP BY needs no step of its own: after it, DuckDB
// lets only its keys be copied, and a group has the keys of the rows that changed it.
func (p *prover) selection(n node, scope *cte) relation {
	r := p.table(n.child("from_table"), scope)
	from := r.columns
	r.equal = append(r.equal, equalities(from, n.child("where_clause"))...)
	clauses := n.children("cte_map", "from_table")
	for _, e := range within(clauses, "SUBQUERY") {
		r.changes = append(r.changes, p.subquery(e.child("subquery").child("node"), scope, from)...)
	}
	r.columns = project(from, n.nodes("select_list"))
	for _, window := range within(clauses, "WINDOW") {
		r.partition(keys(from, r.columns, window.nodes("partitions")))
	}
	for _, m := range n.nodes("modifiers") {
		if on := m.nodes("distinct_on_targets"); len(on) > 0 {
			r.partition(keys(from, r.columns, on))
		}
	}
	return r
}

// subquery returns the ways that the input changes what a subquery gives for the rows round it.
// If its WHERE keeps the changed rows only for one tenant's outer rows, the others see no change.
func (p *prover) subquery(n node, outer *cte, around []column) []pins {
	scope := outer.with(n)
	if n.text("type") != "SELECT_NODE" || p.reads(scope, n.children("cte_map", "from_table")...) {
		return p.unknown(n, outer).changes
	}
	r := p.table(n.child("from_table"), scope)
	inner := slices.Concat(r.columns, project(r.columns, n.nodes("select_list")))
	visible := slices.Clone(r.columns)
	for _, c := range around {
		// Only table.name is sure to mean an outer column, and only if nothing inside is called like that table.
		if !slices.ContainsFunc(inner, func(own column) bool { return own.isGap() || own.table == c.table || own.name == c.table }) {
			c.merged = true
			visible = append(visible, c)
		}
	}
	r.equal = append(r.equal, equalities(visible, n.child("where_clause"))...)
	r.partition(around)
	return r.changes
}

// keys resolves the keys of a window or of DISTINCT ON, where a name may mean a column of the result.
func keys(from, result []column, expressions []node) []column {
	var keys []column
	for _, e := range expressions {
		v, path := resolve(from, e), e.names("column_names")
		if len(path) != 1 || !slices.ContainsFunc(result, func(c column) bool { return c.isGap() || c.name == path[0] && c.value != v }) {
			keys = append(keys, column{value: v})
		}
	}
	return keys
}

// project returns the columns of a select list.
func project(from []column, items []node) []column {
	var columns []column
	for _, e := range items {
		name, path := e.name("alias"), e.names("column_names")
		if name == "" && len(path) > 0 {
			name = path[len(path)-1]
		}
		switch function := e.name("function_name"); {
		case e.text("class") == "STAR":
			columns = append(columns, star(from, e)...)
		case function == "unnest", function == "unlist", len(within([]node{e}, "STAR")) > 0:
			columns = append(columns, column{}) // a struct's fields, or an expression for each of COLUMNS
		default:
			columns = append(columns, column{name: name, value: resolve(from, e)})
		}
	}
	return columns
}

func star(from []column, e node) []column {
	table := e.name("relation_name")
	excluded := e.names("exclude_list")
	edits := len(excluded) + e.length("replace_list") + e.length("rename_list")
	unsure := e["columns"] == true || e.has("expr") || e.has("alias") || e.has("qualified_exclude_list") ||
		slices.ContainsFunc(e.nodes("rename_list"), func(rename node) bool { return rename.child("key").has("table") })
	var columns []column
	seen := map[string]bool{}
	for _, c := range from {
		if table == "" && c.merged || table != "" && c.table != table {
			continue
		}
		// An edit of a name that several columns have, or may have, is not followed.
		unsure = unsure || edits > 0 && !c.isGap() && c.name == ""
		twice := seen[c.name]
		seen[c.name] = true
		out := column{name: c.name, value: c.value}
		for _, replace := range e.nodes("replace_list") {
			if replace.name("key") == c.name {
				out.value, unsure = &value{}, unsure || twice
			}
		}
		for _, rename := range e.nodes("rename_list") {
			if rename.child("key").name("column") == c.name {
				out.name, unsure = rename.name("value"), unsure || twice
			}
		}
		if !slices.Contains(excluded, c.name) {
			columns = append(columns, out)
		}
	}
	if unsure || len(columns) == 0 {
		return []column{{}}
	}
	return columns
}
