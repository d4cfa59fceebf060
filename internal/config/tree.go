package config

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/bulkhead/bulkhead/internal/catalog"
)

type nodeKind uint8

const (
	broken nodeKind = iota // its mistake is reported already, so readers pass over it in silence
	scalar
	list
	mapping
)

// node is a value of the file, with aliases and merges resolved. A nil node is a key that was left out.
type node struct {
	kind    nodeKind
	at      catalog.Position
	label   string // the key that it stands under, for messages
	text    string // of a scalar, as it is spelled
	plain   bool   // a scalar without quotes
	items   []*node
	entries []entry
}

type entry struct{ key, value *node }

func (n *node) usable() bool { return n != nil && n.kind != broken }

func (n *node) isNull() bool {
	return n.plain && (n.text == "" || n.text == "~" || strings.EqualFold(n.text, "null"))
}

// size is how much a node holds once its aliases are copied out.
type size struct{ values, bytes int }

type anchored struct {
	node *node // nil while it is being built
	size size
}

// treeBuilder shares an anchored node among its aliases, but charges for each,
// since whoever reads the tree will walk it each time.
type treeBuilder struct {
	*mistakes
	file    string
	anchors map[*yaml.Node]anchored
	total   size
	refusal error // a limit was passed, and building has stopped
}

func buildTree(file string, top *yaml.Node, m *mistakes) (*node, error) {
	b := &treeBuilder{mistakes: m, file: file, anchors: map[*yaml.Node]anchored{}}
	root := b.build(top, "the configuration")
	return root, b.refusal
}

// Word processors and mail programs curl quotes, which would then be part of the value.
var curlyQuoted = regexp.MustCompile(`^[“”„‘].*[“”’]$`)

func (b *treeBuilder) build(y *yaml.Node, label string) *node {
	n := &node{at: catalog.Position{File: b.file, Line: y.Line, Column: y.Column}, label: label}
	if y.Kind == yaml.AliasNode {
		return b.alias(n, y.Alias)
	}
	before := b.total
	if !b.charge(n.at, size{1, len(y.Value)}) {
		return n
	}
	switch {
	case y.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(y.Tag, "!!"):
		b.errorf(n.at, "YAML reads a value that starts with ! as a tag; put it in quotes")
	case isPlain(y) && curlyQuoted.MatchString(y.Value):
		b.errorf(n.at, "%s", curlyQuotes)
	case y.Kind == yaml.ScalarNode:
		n.kind, n.text, n.plain = scalar, y.Value, isPlain(y)
	case y.Kind == yaml.SequenceNode:
		n.kind = list
		for _, item := range y.Content {
			n.items = append(n.items, b.build(item, label))
		}
	case y.Kind == yaml.MappingNode:
		n.kind, n.entries = mapping, b.entries(y)
	}
	if y.Anchor != "" {
		b.anchors[y] = anchored{n, size{b.total.values - before.values, b.total.bytes - before.bytes}}
	}
	return n
}

func (b *treeBuilder) alias(n *node, target *yaml.Node) *node {
	anchor := b.anchors[target]
	if anchor.node == nil {
		b.errorf(n.at, "this alias stands inside its own anchor; write the value out")
		return n
	}
	if !b.charge(n.at, anchor.size) {
		return n
	}
	shared := *anchor.node
	shared.at, shared.label = n.at, n.label
	return &shared
}

func (b *treeBuilder) charge(at catalog.Position, s size) bool {
	if b.refusal != nil {
		return false
	}
	b.total.values += s.values
	b.total.bytes += s.bytes
	if b.total.values > maxValues || b.total.bytes > maxExpandedBytes {
		b.refusal = catalog.Errorf(at, "with its aliases written out, the configuration passes the limit of %d values or %d MiB here; use fewer aliases",
			maxValues, maxExpandedBytes>>20)
	}
	return b.refusal == nil
}

// entries returns a mapping's entries, with merged ones where the merge key stands.
func (b *treeBuilder) entries(y *yaml.Node) []entry {
	var written []entry
	own := map[string]*node{}
	for rest := y.Content; len(rest) >= 2 && b.refusal == nil; {
		key := b.build(rest[0], "a key")
		value := b.build(rest[1], key.text)
		rest = rest[2:]
		if y.Style&yaml.FlowStyle != 0 {
			rest = b.rejoin(value, rest)
		}
		switch first := own[key.text]; {
		case key.kind == broken:
		case key.kind != scalar:
			b.errorf(key.at, "a key must be text; put it in quotes if it starts with a bracket")
		case first != nil:
			b.errorf(key.at, "%s is given twice, first on line %d; keep one", quote(key.text), first.at.Line)
		default:
			own[key.text] = key
			if value.plain && value.text == "" {
				value.at = key.at // a blank has no place of its own
			}
			written = append(written, entry{key, value})
		}
	}
	if merge := own["<<"]; merge == nil || !merge.plain {
		return written
	}
	var all []entry
	for _, e := range written {
		if e.key.text == "<<" {
			all = append(all, b.merged(e.value, own)...)
		} else {
			all = append(all, e)
		}
	}
	return all
}

// merged returns the entries that a merge key brings, less those that are taken.
func (b *treeBuilder) merged(from *node, taken map[string]*node) []entry {
	mappings := []*node{from}
	if from.kind == list {
		mappings = from.items
	}
	var entries []entry
	for _, m := range mappings {
		if m.kind != mapping && m.kind != broken {
			b.errorf(m.at, "<< takes a mapping or a list of them; write it like <<: *defaults")
		}
		for _, e := range m.entries {
			if taken[e.key.text] == nil {
				taken[e.key.text] = e.key
				entries = append(entries, e)
			}
		}
	}
	return entries
}

var (
	typeBeforeComma = regexp.MustCompile(`(?i)^(decimal|numeric|number|dec)\s*\(\s*-?\d+$`)
	typeAfterComma  = regexp.MustCompile(`^-?\d+\s*\)`)
)

// rejoin deals with a value that YAML cut at a comma, as it does between braces:
// the pieces follow in rest as keys without values. A type such as decimal(7,2)
// is put back together. SQL is not, since the spaces around its commas are lost.
func (b *treeBuilder) rejoin(value *node, rest []*yaml.Node) []*yaml.Node {
	isPiece := func() bool { return len(rest) >= 2 && rest[0].Kind == yaml.ScalarNode && isBlank(rest[1]) }
	if !value.plain || !isPiece() {
		return rest
	}
	if typeBeforeComma.MatchString(value.text) && typeAfterComma.MatchString(rest[0].Value) {
		value.text += "," + rest[0].Value
		return rest[2:]
	}
	// The pieces of a URL could be pieces of a password, which no message may show.
	if urlScheme.MatchString(value.text) || strings.Count(value.text, "(") > strings.Count(value.text, ")") || strings.Count(value.text, "'")%2 == 1 {
		b.errorf(value.at, "between braces YAML ends this value at its first comma; put the whole value in double quotes")
		value.kind = broken
		for isPiece() {
			rest = rest[2:]
		}
	}
	return rest
}
