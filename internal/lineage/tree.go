package lineage

import (
	"maps"
	"slices"
	"strings"
)

// node is an object in the JSON of DuckDB's syntax tree, without its empty
// members. It is untyped so that a walk misses nothing, whatever DuckDB adds.
type node map[string]any

// prune drops the empty members. The engine's own skip_empty also drops a list's empty items, such as ROLLUP's grand total.
func (n node) prune() {
	for key, member := range n {
		for _, child := range appendNodes(nil, member) {
			child.prune()
		}
		object, isObject := member.(map[string]any)
		list, isList := member.([]any)
		if text, isText := member.(string); isText && text == "" || isObject && len(object) == 0 || isList && len(list) == 0 {
			delete(n, key)
		}
	}
}

func (n node) text(key string) string {
	text, _ := n[key].(string)
	return text
}

func (n node) has(key string) bool { return n[key] != nil }

func (n node) child(key string) node {
	child, _ := n[key].(map[string]any)
	return child
}

// nodes returns the objects under a key, out of however many lists.
func (n node) nodes(key string) []node { return appendNodes(nil, n[key]) }

func appendNodes(nodes []node, member any) []node {
	switch member := member.(type) {
	case map[string]any:
		nodes = append(nodes, member)
	case []any:
		for _, item := range member {
			nodes = appendNodes(nodes, item)
		}
	}
	return nodes
}

func (n node) length(key string) int {
	list, _ := n[key].([]any)
	return len(list)
}

// name returns the identifier under a key, folded.
func (n node) name(key string) string { return fold(n.text(key)) }

// names returns the identifiers under a key, folded.
func (n node) names(key string) []string {
	list, _ := n[key].([]any)
	names := make([]string, len(list))
	for i, item := range list {
		name, _ := item.(string)
		names[i] = fold(name)
	}
	return names
}

// children returns the objects under all keys but those given, in a fixed order.
func (n node) children(except ...string) []node {
	var children []node
	for _, key := range slices.Sorted(maps.Keys(n)) {
		if !slices.Contains(except, key) {
			children = appendNodes(children, n[key])
		}
	}
	return children
}

// fold makes names equal as DuckDB does, which ignores the case of ASCII letters only.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, name)
}

// cte is a name that WITH defines, and through outer all those that its own query can see.
type cte struct {
	name    string
	query   node // nil for a recursive query's name for itself
	aliases []string
	outer   *cte
}

// with adds the names that a query defines.
func (c *cte) with(query node) *cte {
	for _, entry := range query.child("cte_map").nodes("map") {
		definition := entry.child("value")
		c = &cte{name: entry.name("key"), query: definition.child("query").child("node"), aliases: definition.names("aliases"), outer: c}
	}
	return c
}

// find returns the definition that a table's name means, or nil.
func (c *cte) find(table node) *cte {
	for name := table.name("table_name"); c != nil && c.name != name; {
		c = c.outer
	}
	return c
}

// walk visits n and all below it, each with the names of WITH that hold there.
func walk(n node, outer *cte, visit func(node, *cte)) {
	visit(n, outer)
	scope := outer.with(n)
	for c := scope; c != outer; c = c.outer {
		walk(c.query, c.outer, visit)
	}
	except := []string{"cte_map"}
	if n.text("type") == "RECURSIVE_CTE_NODE" {
		except = append(except, "right")
		walk(n.child("right"), &cte{name: n.name("cte_name"), outer: scope}, visit)
	}
	for _, child := range n.children(except...) {
		walk(child, scope, visit)
	}
}

// within returns the expressions of a class in those given, but not in their subqueries.
func within(expressions []node, class string) []node {
	var found []node
	for _, e := range expressions {
		if e.text("class") == class {
			found = append(found, e)
		}
		found = append(found, within(e.children("subquery"), class)...)
	}
	return found
}
