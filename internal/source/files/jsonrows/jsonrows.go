// Package jsonrows reads rows from JSON: an array of objects, an object that
// wraps such an array, objects one after another, or JSON Lines.
package jsonrows

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/bulkhead/bulkhead/internal/source/files/record"
	"github.com/bulkhead/bulkhead/internal/source/files/text"
)

// shape is how a file holds its rows.
type shape uint8

const (
	lines    shape = iota // each by itself, so that a bad one spoils no other
	sequence              // objects one after another
	array
	wrapped // an array inside an object
)

// Options say what is known of a file before it is read.
type Options struct {
	Fields *record.Fields
	Lines  bool   // the file is said to be JSON Lines
	Table  string // the name that picks one of several arrays
	Growth record.Growth
}

// Decoder reads a JSON file.
type Decoder struct {
	Options
	scanner
	stream   *text.Stream
	root     *node
	shape    shape
	lastLine int64 // of the last row
	ended    bool
	end      *record.End

	mu      sync.Mutex
	objects bool            // a sound row was read
	seen    []bool          // for each field
	keys    map[string]bool // of the rows, and whether a field uses each
}

// Open finds a file's shape. It may open the file's text twice.
func Open(open func() (*text.Stream, error), o Options) (*Decoder, error) {
	d := &Decoder{Options: o, root: newTree(o.Fields), seen: make([]bool, len(o.Fields.List)), keys: map[string]bool{}}
	if err := d.start(open); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func (d *Decoder) rewind(open func() (*text.Stream, error)) (err error) {
	if d.Buffer != nil {
		d.Release()
	}
	if d.stream, err = open(); err == nil {
		d.scanner = scanner{Buffer: text.NewBuffer(d.stream), line: max(1, d.Growth.FromLine)}
	}
	return err
}

func (d *Decoder) start(open func() (*text.Stream, error)) error {
	if err := d.rewind(open); err != nil || d.Growth.FromLine > 0 {
		return err
	}
	first, err := d.peek()
	switch {
	case err != nil:
		return err
	case d.at == len(d.Data):
		return errors.New("the file has only blank lines; export it again, as [] if it has no rows")
	case d.Lines && !isSpread(d.Data[d.at:]):
		return nil
	case first == '[':
		d.shape = array
		d.advance(1)
		return nil
	case first != '{':
		return d.unexpected("[ or {")
	}
	offset, err := d.probe()
	if err == nil {
		err = d.rewind(open)
	}
	if err == nil && d.shape == wrapped {
		err = d.seek(offset + 1)
	}
	return err
}

// isSpread reports whether a file that is called JSON Lines starts as an array, or as an indented object.
func isSpread(start []byte) bool {
	rest := bytes.TrimLeft(start[1:], " \t")
	if len(rest) == 0 {
		return false
	}
	breaks := rest[0] == '\n' || rest[0] == '\r'
	return start[0] == '{' && breaks || start[0] == '[' && (breaks || rest[0] == '{' || rest[0] == ']')
}

// Cut copies whole rows into the block.
func (d *Decoder) Cut(b *record.Block) error {
	next := d.cutValue
	if d.shape == lines {
		next = d.cutLine
	}
	for !d.ended && !b.Full() {
		if err := next(b); err != nil {
			return err
		}
	}
	return nil
}

func (d *Decoder) cutLine(b *record.Block) error {
	end, next, ok := d.Line(d.at)
	if end-d.at > record.MaxBytes {
		return record.TooLong(fmt.Sprintf("line %d", d.line))
	}
	if !ok {
		return d.slide()
	}
	line := bytes.TrimSpace(d.Data[d.at:end])
	isRow := len(line) > 0
	if d.IsOpen(end, next) {
		d.ended, isRow = true, isRow && !d.Growth.LeaveOpen
		if d.Growth.Expected {
			d.end = &record.End{Line: d.line, Rest: bytes.Clone(d.Data[d.at:]), HasRow: isRow}
		}
	}
	if isRow {
		b.AddRow(d.line, line)
	}
	d.at, d.line = next, d.line+1
	return nil
}

func (d *Decoder) cutValue(b *record.Block) error {
	c, err := d.peek()
	switch {
	case err != nil:
		return err
	case d.shape == sequence:
		if d.ended = d.at == len(d.Data); d.ended {
			return nil
		}
	case c == ']':
		return d.closeArray()
	case d.lastLine > 0:
		if err := d.expect(','); err != nil {
			return err
		}
	}
	value, line, err := d.value()
	if err != nil {
		return err
	}
	// Rows that share a line are numbered on from it, so that each has a place of its own.
	d.lastLine = max(line, d.lastLine+1)
	b.AddRow(d.lastLine, value)
	return nil
}

func (d *Decoder) closeArray() error {
	d.ended = true
	d.advance(1)
	if d.shape == wrapped { // the probe has been through the rest
		return nil
	}
	if _, err := d.peek(); err != nil || d.at == len(d.Data) {
		return err
	}
	return d.unexpected("the end of the file")
}

// Summary fails if no row had a field that is required.
func (d *Decoder) Summary() (record.Summary, error) {
	all := slices.Sorted(maps.Keys(d.keys))
	ignored := slices.DeleteFunc(slices.Clone(all), func(key string) bool { return d.keys[key] })
	var missing []record.Field
	for f, field := range d.Fields.List {
		if !d.seen[f] && !field.Optional && !field.Sparse {
			missing = append(missing, field)
		}
	}
	if len(missing) > 0 && d.objects && d.Growth.FromLine == 0 {
		return record.Summary{}, record.Missing(missing, ignored, all)
	}
	if len(all) > 0 && len(ignored) == len(all) && len(d.seen) > 0 && !slices.Contains(d.seen, true) && d.Growth.FromLine == 0 {
		return record.Summary{}, record.Unrelated(all)
	}
	return record.Summary{Ignored: ignored, End: d.end}, nil
}

// Close releases the decoder's buffer.
func (d *Decoder) Close() error {
	if d.Buffer != nil {
		d.Release()
	}
	return nil
}
