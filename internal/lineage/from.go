package lineage

import (
	"cmp"
	"slices"

	"github.com/bulkhead/bulkhead/internal/catalog"
)

// table follows a FROM clause, or a part of one.
func (p *prover) table(n node, scope *cte) relation {
	alias, aliases := n.name("alias"), n.names("column_name_alias")
	switch n.text("type") {
	case "EMPTY":
		return relation{}
	case "BASE_TABLE":
		alias = cmp.Or(alias, n.name("table_name"))
		if c := scope.find(n); c != nil {
			return p.definition(c).as(alias, aliases)
		}
		return p.stored(p.known[n.name("table_name")]).as(alias, aliases)
	case "SUBQUERY":
		return p.query(n.child("subquery").child("node"), scope).as(alias, aliases)
	case "TABLE_FUNCTION":
		return p.unknown(n, scope).as(alias, aliases)
	case "JOIN":
		if r, ok := p.join(n, scope); ok {
			return r
		}
	}
	return p.unknown(n, scope)
}

func (p *prover) stored(in Input) relation {
	var r relation
	for _, c := range in.Table.Columns {
		v := &value{typ: c.Type, typed: true}
		r.columns = append(r.columns, column{name: fold(c.Name), value: v})
		if c == p.tenant {
			r.changes = []pins{{v: true}}
		}
	}
	if in.History {
		for _, name := range catalog.HistoryColumns {
			r.columns = append(r.columns, column{name: name, value: &value{}})
		}
	}
	return r
}

func (p *prover) join(n node, scope *cte) (relation, bool) {
	kind, style := n.text("join_type"), n.text("ref_type")
	asOf := style == "ASOF"
	if !slices.Contains([]string{"INNER", "LEFT", "RIGHT", "SEMI", "ANTI"}, kind) ||
		!slices.Contains([]string{"REGULAR", "CROSS", "ASOF"}, style) ||
		asOf && (kind == "RIGHT" || n.has("using_columns")) || n.has("alias") || p.reads(scope, n.nodes("condition")...) {
		return relation{}, false
	}
	left, right := p.table(n.child("left"), scope), p.table(n.child("right"), scope)
	on := equalities(slices.Concat(left.columns, right.columns), n.child("condition"))
	for _, name := range n.names("using_columns") {
		i, j := find(left.columns, "", name), find(right.columns, "", name)
		if i < 0 || j < 0 {
			return relation{}, false
		}
		merged := column{name: name, value: &value{}}
		if a, b := left.columns[i].value, right.columns[j].value; sameType(a, b) {
			on, merged.value = append(on, [2]*value{a, b}), a
			if kind == "RIGHT" {
				merged.value = b
			}
		}
		left.columns[i].merged, right.columns[j].merged = true, true
		left.columns = slices.Insert(left.columns, i, merged)
	}
	r := relation{columns: slices.Concat(left.columns, right.columns), equal: slices.Concat(left.equal, right.equal)}
	if kind == "INNER" && !asOf {
		r.equal, r.changes = append(r.equal, on...), slices.Concat(left.changes, right.changes)
		return r, true
	}
	if kind == "SEMI" || kind == "ANTI" {
		r.columns = left.columns
	}
	kept, optional := left, right
	if kind == "RIGHT" {
		kept, optional = right, left
	}
	// A change on the optional side reaches the kept rows that it matches. Its
	// own columns say nothing of them, as such a row may gain or lose its nulls.
	optional.equal = slices.Concat(r.equal, on)
	optional.partition(kept.columns)
	r.changes = slices.Concat(kept.changes, optional.changes)
	return r, true
}
