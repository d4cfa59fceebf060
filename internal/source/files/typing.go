package files

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/cell"
	"github.com/bulkhead/bulkhead/internal/source"
	"github.com/bulkhead/bulkhead/internal/source/files/record"
	"github.com/bulkhead/bulkhead/internal/source/files/text"
)

// typeBlock turns a block's cells into its batch's vectors.
func (r *reader) typeBlock(b *record.Block) {
	for i, f := range r.plan.columns {
		switch t, v := &r.typers[i], &b.Columns[i]; {
		case f < 0:
			r.paths[i].fill(b.Batch, v)
		case t.column.Type.IsBytes():
			t.typeBytes(b, v, b.Field(f))
		default:
			t.typeValues(b, v, b.Field(f), r.detector, i)
		}
	}
	if r.plan.deleted >= 0 {
		r.forgiveMarkers(b)
	}
	if len(b.Faults) == 0 {
		return
	}
	for row, why := range b.Faults[:b.Len] {
		if why == "" {
			continue
		}
		line := b.Rows[row]
		if !utf8.Valid(b.At(line)) {
			line = b.Add([]byte(text.Printable(string(b.At(line)))))
		}
		b.Broken = append(b.Broken, source.Broken{Row: int32(row), Text: line, Why: why})
	}
}

// forgiveMarkers drops the type errors of rows that mark a delete, which need only a key.
func (r *reader) forgiveMarkers(b *record.Block) {
	table := r.unit.source.table
	for i, c := range table.Columns {
		if c.FromPath || slices.Contains(table.Key, c) {
			continue
		}
		for j := range b.Columns[i].Odd {
			if odd := &b.Columns[i].Odd[j]; b.Deleted[odd.Row] {
				odd.Why = ""
			}
		}
	}
}

// compute fills the fields of the table's expressions, and marks the rows that are deletes.
func (r *reader) compute(b *record.Block) error {
	nulls := newNulls(r.unit.profile.Settings)
	inputs := make([]source.Vector, len(r.plan.inputs))
	for i, in := range r.plan.inputs {
		v := &inputs[i]
		v.Null, v.Spans = make([]bool, b.Len), make([]source.Span, b.Len)
		if in.field < 0 {
			fill(v.Spans, b.Add([]byte(text.Printable(r.unit.values[in.path]))))
			continue
		}
		for row, c := range b.Field(in.field) {
			v.Spans[row], v.Null[row] = c.Span, c.Kind == record.Null || nulls.has(b.At(c.Span))
		}
	}
	if err := r.plan.program.Run(r.ctx, b, inputs, len(r.plan.fields.List)); err != nil {
		return err
	}
	r.classifyResults(b)
	r.explainFailures(b, inputs)
	for row := range b.Len {
		if b.IsBroken(row) {
			b.Blank(row)
		} else if r.plan.deleted >= 0 {
			c := b.Field(r.plan.deleted)[row]
			b.Deleted[row] = string(b.At(c.Span)) == "true"
			if c.Kind == record.Failed {
				b.Break(row, "deleted_when cannot be evaluated for the line")
			}
		}
	}
	return nil
}

// explainFailures gives each cell whose expr failed the file's values that it
// was made from and, for the first few of a block, the engine's reason.
func (r *reader) explainFailures(b *record.Block, inputs []source.Vector) {
	const mostCauses = 8
	for expression, uses := range r.plan.uses {
		field := len(r.plan.fields.List) + expression
		if field == r.plan.deleted {
			continue
		}
		for row, c := range b.Field(field) {
			if c.Kind != record.Failed || b.IsBroken(row) {
				continue
			}
			values := make([]string, len(uses))
			for i, use := range uses {
				values[i] = string(b.At(inputs[use].Spans[row]))
			}
			b.Set(field, row, strings.Join(values, ", "), record.Failed)
			if b.Causes == nil {
				b.Causes = map[source.Span]string{}
			}
			if span := b.Field(field)[row].Span; span.Len > 0 && len(b.Causes) < mostCauses {
				b.Causes[span] = r.plan.program.Cause(r.ctx, b, inputs, expression, row)
			}
		}
	}
}

// classifyResults decides how the text that expressions give is read. A number that
// was only cut out of a cell, as from "1.200 EUR", is still in the file's
// spelling, and so is one with a comma. All else is spelled as SQL spells it.
func (r *reader) classifyResults(b *record.Block) {
	for i, column := range r.unit.source.table.Columns {
		if r.plan.columns[i] < len(r.plan.fields.List) {
			continue
		}
		usual, _ := cell.Readings(column.Type.Kind)
		results := b.Field(r.plan.columns[i])
		for row, c := range results {
			if c.Kind == record.Text && (usual != cell.Point || !r.isSpelledByFile(b, row, b.At(c.Span))) {
				results[row].Kind = record.Native
			}
		}
	}
}

func (r *reader) isSpelledByFile(b *record.Block, row int, number []byte) bool {
	number = bytes.Trim(number, "+- ")
	return bytes.IndexByte(number, ',') >= 0 || slices.ContainsFunc(r.plan.inputs, func(in input) bool {
		if in.field < 0 {
			return false
		}
		c := b.Field(in.field)[row]
		return c.Kind == record.Text && bytes.Contains(b.At(c.Span), number)
	})
}

// pathValue is the value that a file's path gives to a column.
type pathValue struct {
	raw   string // as the path spells it
	plain string // its canonical text, or raw if it cannot be read
	value cell.Value
	why   string
}

func readPathValue(c *catalog.Column, raw string) pathValue {
	p := pathValue{raw: text.Printable(raw)}
	p.plain = p.raw
	switch c.Type.Kind {
	case catalog.Text, catalog.Blob:
		p.why = cell.CheckText([]byte(raw))
	case catalog.JSON:
		p.why = cell.CheckJSON([]byte(raw))
	default:
		parser := cell.Parser{Type: c.Type}
		if layout, err := cell.ParseLayout(c.Format); err == nil {
			parser.Layout = layout
		}
		if p.value, p.why = parser.Parse([]byte(raw), cell.Unsettled); p.why == "" {
			p.plain = cell.Format(c.Type, p.value)
		}
	}
	return p
}

func (p *pathValue) fill(b *source.Batch, v *source.Vector) {
	span := b.Add([]byte(p.raw))
	switch {
	case p.why != "":
		fill(v.Null[:b.Len], true)
	case v.Spans != nil:
		fill(v.Spans[:b.Len], span)
	case v.High != nil:
		fill(v.High[:b.Len], p.value.High)
		fallthrough
	default:
		fill(v.Words[:b.Len], p.value.Low)
	}
	if p.why != "" || p.raw != p.plain {
		for row := range b.Len {
			v.Odd = append(v.Odd, source.Odd{Row: int32(row), Text: span, Why: p.why})
		}
	}
}

func fill[T bool | uint64 | source.Span](values []T, value T) {
	for i := range values {
		values[i] = value
	}
}
