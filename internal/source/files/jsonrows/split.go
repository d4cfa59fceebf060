package jsonrows

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/cell"
	"github.com/bulkhead/bulkhead/internal/source"
	"github.com/bulkhead/bulkhead/internal/source/files/record"
)

// Split checks the block's rows, and finds the fields in them.
func (d *Decoder) Split(b *record.Block) error {
	if err := d.stream.BreakInvalid(b); err != nil {
		return err
	}
	n := len(d.Fields.List)
	w := walker{block: b, data: b.Bytes, fields: d.Fields.List, seen: make([]bool, n), exact: make([]bool, n), routes: map[*node]map[string]route{}}
	objects := false
	for row, span := range b.Rows {
		if b.IsBroken(row) {
			continue
		}
		why, err := d.check(b.At(span), b.Lines[row])
		if err != nil {
			return err
		}
		if why == "" {
			b.Blank(row)
			objects, w.row, w.fault = true, row, ""
			if w.object(int(span.Start), d.root, true) > catalog.MaxColumns {
				return record.ErrTooWide
			}
			why = w.fault
		}
		if why != "" {
			b.Break(row, why)
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.objects = d.objects || objects
	for f, seen := range w.seen {
		d.seen[f] = d.seen[f] || seen
	}
	for quoted, r := range w.routes[d.root] {
		if len(d.keys) < catalog.MaxColumns && len(quoted) < 1024 {
			d.keys[unquote([]byte(quoted))] = r.to != nil
		}
	}
	return nil
}

// check says why a value is no row. Outside JSON Lines, a syntax error leaves
// it in doubt where any row starts, and so fails the file.
func (d *Decoder) check(value []byte, line int64) (why string, err error) {
	if d.shape == lines && bytes.Count(value, []byte{'['})+bytes.Count(value, []byte{'{'}) > record.MaxDepth {
		var f frame
		if f.feed(value); f.tooDeep {
			return "", tooDeep(line)
		}
	}
	if !json.Valid(value) {
		syntax, _ := errors.AsType[*json.SyntaxError](json.Unmarshal(value, new(json.RawMessage)))
		if d.shape == lines {
			return "the line is not valid JSON: " + syntax.Error(), nil
		}
		line += int64(bytes.Count(value[:max(0, syntax.Offset-1)], []byte{'\n'}))
		return "", fmt.Errorf("line %d is not valid JSON: %w; correct the file", line, syntax)
	}
	switch {
	case value[0] != '{':
		return "the row is not a JSON object", nil
	case cell.HasLoneSurrogate(value):
		return `the row has a \u escape that is only half of a character`, nil
	}
	return "", nil
}

// walker takes the fields out of rows that are known to be valid JSON.
type walker struct {
	block  *record.Block
	data   []byte
	fields []record.Field
	row    int
	fault  string
	seen   []bool // for each field, in any row
	exact  []bool // for each field, whether this row's value came by its exact name
	routes map[*node]map[string]route
}

// route is where a key, as it is spelled in the file, leads.
type route struct {
	to    *node
	exact bool
}

// object visits the members of the object at a place, and returns how many they are.
func (w *walker) object(at int, n *node, exact bool) (members int) {
	routes := w.routes[n]
	if routes == nil {
		routes = map[string]route{}
		w.routes[n] = routes
	}
	for at = skipSpace(w.data, at+1); w.data[at] != '}'; members++ {
		key, start := memberAt(w.data, at)
		r, known := routes[string(key)]
		if !known {
			if r.to, r.exact = n.child(unquote(key)); len(routes) < catalog.MaxColumns {
				routes[string(key)] = r
			}
		}
		at = nextItem(w.data, w.value(start, r.to, exact && r.exact))
	}
	return members
}

// value visits the value at a place, and returns its end.
func (w *walker) value(at int, n *node, exact bool) (end int) {
	end = endOf(w.data, at)
	if n == nil {
		return end
	}
	for _, f := range n.fields {
		w.set(f, at, end, exact)
	}
	if w.data[at] == '{' && len(n.exact) > 0 {
		w.object(at, n, exact)
		return end
	}
	if w.data[at] == 'n' || w.data[at] == '[' { // what is null, or too short, does not lack the fields inside it
		for _, f := range n.below {
			w.seen[f] = w.seen[f] || w.data[at] == 'n' || len(n.items) > 0
		}
	}
	if w.data[at] == '[' && len(n.items) > 0 {
		for i, item := 0, skipSpace(w.data, at+1); w.data[item] != ']'; i++ {
			item = nextItem(w.data, w.value(item, n.items[i], exact))
		}
	}
	return end
}

func (w *walker) set(f, start, end int, exact bool) {
	w.seen[f] = true
	c, field, value := &w.block.Field(f)[w.row], &w.fields[f], w.data[start:end]
	switch taken := c.Kind != record.Null; {
	case value[0] == 'n', taken && field.Exact && w.exact[f] && !exact:
		return
	case taken && (!field.Exact || w.exact[f] == exact):
		w.fault = "the row has two values for " + record.Quote(field.Names[0])
	}
	w.exact[f] = exact
	*c = record.Cell{Span: source.Span{Start: uint32(start), Len: uint32(end - start)}, Kind: record.Native}
	switch {
	case value[0] != '"' || field.Type.Kind == catalog.JSON:
	case bytes.IndexByte(value, '\\') >= 0:
		w.block.Set(f, w.row, unquote(value), record.Text)
	default:
		c.Start, c.Len, c.Kind = c.Start+1, c.Len-2, record.Text
	}
}

func unquote(quoted []byte) string {
	var text string
	if err := json.Unmarshal(quoted, &text); err != nil {
		return string(quoted)
	}
	return text
}

func skipSpace(data []byte, at int) int {
	for isSpace(data[at]) {
		at++
	}
	return at
}

// memberAt returns the key at a place, in its quotes, and the start of its value.
func memberAt(data []byte, at int) (key []byte, value int) {
	end := endOf(data, at)
	return data[at:end], skipSpace(data, skipSpace(data, end)+1)
}

// nextItem goes from the end of a value to the next member or element, or to the closing bracket.
func nextItem(data []byte, at int) int {
	if at = skipSpace(data, at); data[at] == ',' {
		return skipSpace(data, at+1)
	}
	return at
}

func endOf(data []byte, at int) int {
	var f frame
	return at + f.feed(data[at:])
}
