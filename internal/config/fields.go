package config

import (
	"slices"
	"strings"
	"unicode"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/suggest"
)

// keys says what one kind of mapping may hold.
type keys struct {
	of       string // for messages: "a table"
	known    []string
	meant    map[string]string // words that are no misspelling, but mean a known key
	freeForm string            // keys with this prefix are passed over; they hold anchors
}

// fields is a mapping whose keys have been checked.
type fields struct {
	of     string
	at     catalog.Position
	values map[string]*node
	// unsure is set if a key that is missing may be explained by a mistake that is reported already.
	unsure bool
}

func (f fields) get(key string) *node { return f.values[key] }

func (r *reader) fields(n *node, k keys) fields {
	f := fields{of: k.of, values: map[string]*node{}}
	entries, ok := r.entries(n)
	if !ok {
		f.unsure = true
		return f
	}
	f.at = n.at
	var unknown []*node
	for _, e := range entries {
		switch name := e.key.text; {
		case slices.Contains(k.known, name):
			f.values[name] = e.value
		case k.freeForm == "" || !strings.HasPrefix(name, k.freeForm):
			unknown = append(unknown, e.key)
		}
	}
	for _, key := range unknown {
		r.unknownKey(&f, key, k)
	}
	return f
}

// unknownKey reports a key, and leaves a broken node under the one that was
// meant, so that its absence is not reported too.
func (r *reader) unknownKey(f *fields, key *node, k keys) {
	meant, ok := k.meant[key.text]
	if !ok && !r.full() {
		meant, ok = suggest.Near(key.text, k.known)
	}
	before, _, colon := strings.Cut(key.text, ":")
	switch {
	case colon && slices.Contains(k.known, before):
		meant = before
		r.errorf(key.at, "YAML needs a space after the colon of %s:", before)
	case ok:
		r.errorf(key.at, "unknown key %s in %s; did you mean %s?", quote(key.text), k.of, meant)
	default:
		r.errorf(key.at, "unknown key %s in %s; use %s", quote(key.text), k.of, oneOf(k.known))
		f.unsure = true
		return
	}
	if f.values[meant] == nil {
		f.values[meant] = &node{at: key.at}
	}
}

// require returns the value of a key that must be given, and must not be empty.
func (r *reader) require(f fields, key, example string) *node {
	n := f.get(key)
	switch {
	case n == nil && f.unsure:
		return &node{at: f.at}
	case n == nil:
		r.missing(f.at, f.of, key, example)
		return &node{at: f.at}
	case n.kind == mapping && len(n.entries) == 0, n.kind == scalar && n.plain && n.text == "":
		r.errorf(n.at, "%s is empty; write it like %s", key, example)
		return &node{at: n.at}
	}
	return n
}

func (r *reader) missing(at catalog.Position, of, key, example string) {
	r.errorf(at, "%s needs %s; add it, like %s", of, key, example)
}

// entries returns the entries of a mapping. A null is an empty one: all its lines may be commented out.
func (r *reader) entries(n *node) ([]entry, bool) {
	switch {
	case !n.usable():
		return nil, false
	case n.kind == mapping || n.isNull():
		return n.entries, true
	}
	r.errorf(n.at, "%s must be a mapping; write key: value pairs, on indented lines or between braces", subject(n))
	return nil, false
}

// items returns the items of a list. A lone value is a list of one.
func (r *reader) items(n *node) ([]*node, bool) {
	switch {
	case !n.usable():
		return nil, false
	case n.kind == mapping:
		r.errorf(n.at, "%s must be a list; write it like [a, b]", subject(n))
		return nil, false
	case n.kind == scalar:
		return []*node{n}, true
	}
	return n.items, true
}

// subject names a node in a message.
func subject(n *node) string {
	if n.label == "" || strings.ContainsFunc(n.label, unicode.IsControl) {
		return quote(n.label)
	}
	return clip(n.label)
}

// name checks the name of something that the user declares.
func (r *reader) name(key *node, what string) bool {
	switch {
	case strings.TrimSpace(key.text) == "":
		r.errorf(key.at, "this %s has an empty name; give it one", what)
	case strings.ContainsFunc(key.text, unicode.IsControl):
		r.errorf(key.at, "the %s name %s holds a control character; remove it", what, quote(key.text))
	default:
		return true
	}
	return false
}

// scope holds the things of one kind that are declared together, such as a table's columns.
type scope[T any] struct {
	what   string
	all    []T
	names  []string
	byName map[string]T
	unsure bool // the declarations have a mistake, so a name that is not found may be meant to be there
}

// declare reads a mapping from names to things.
func declare[T any](r *reader, n *node, what string, read func(entry) T) scope[T] {
	entries, ok := r.entries(n)
	s := scope[T]{what: what, byName: make(map[string]T, len(entries)), unsure: n != nil && !ok}
	folded := make(map[string]*node, len(entries))
	for _, e := range entries {
		if !r.name(e.key, what) {
			s.unsure = true
			continue
		}
		name := e.key.text
		if first := folded[strings.ToLower(name)]; first != nil {
			r.errorf(e.key.at, "the %s %s differs only in case from %s on line %d; rename one", what, quote(name), quote(first.text), first.at.Line)
		}
		folded[strings.ToLower(name)] = e.key
		thing := read(e)
		s.all, s.names, s.byName[name] = append(s.all, thing), append(s.names, name), thing
	}
	return s
}

// find returns the thing that n names. The owner is what the message says lacks it.
func (s scope[T]) find(r *reader, n *node, owner string) (thing T, ok bool) {
	name, ok := r.text(n)
	if !ok {
		return thing, false
	}
	if thing, ok = s.byName[name]; !ok && !s.unsure {
		r.errorf(n.at, "%s has no %s %s%s", owner, s.what, quote(name), r.choices(name, s.names))
	}
	return thing, ok
}
