package spool

import (
	"bytes"
	"cmp"
	"math/big"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/cell"
	"github.com/bulkhead/bulkhead/internal/source"
	"github.com/bulkhead/bulkhead/internal/source/files/record"
	"github.com/bulkhead/bulkhead/internal/source/files/text"
)

// nulls are the spellings that the configuration takes for null.
type nulls []string

func (n nulls) has(spelling []byte) bool {
	for _, null := range n {
		if null == string(spelling) {
			return true
		}
	}
	return false
}

// typer reads the cells of one declared column.
type typer struct {
	kind    catalog.Kind
	native  bool // the database spelled the values, so settings for people's spellings do not apply
	nulls   nulls
	parser  cell.Parser
	reading cell.Reading
	// usual reads the spelling that needs no keeping, and hasty is set if that can be taken at its word.
	usual cell.PlainFunc
	hasty bool
	// respell, if set, turns the database's spelling into the one that the declared type reads.
	respell func([]byte) []byte
}

func newTyper(declared catalog.Type, at catalog.Kind, spellings nulls) typer {
	t := typer{kind: declared.Kind, native: at != catalog.Text, nulls: spellings, parser: cell.Parser{Type: declared}, hasty: true}
	if t.usual = cell.Plain(declared); at == declared.Kind {
		t.usual = nativeSpelling(declared)
	}
	return t
}

func (l *Layout) makeTypers(s catalog.Settings) error {
	table := l.plan.table
	zone, err := time.LoadLocation(s.Timezone)
	if err != nil {
		return catalog.Errorf(table.At, "the timezone %q is not known; write an IANA name, like Europe/Zagreb", s.Timezone)
	}
	for i, c := range table.Columns {
		at, spellings, bits := catalog.Text, l.nulls, false
		switch field := l.fields[i]; {
		case isComputed(c):
			at = c.Type.Kind
		case field >= 0:
			at, bits = l.columns[l.Uses[field]].Kind, l.columns[l.Uses[field]].Bits
		default:
			spellings = nil
		}
		t := newTyper(c.Type, at, spellings)
		if zone != time.UTC {
			t.parser.Zone = zone
		}
		format := c.Format
		switch usual, _ := cell.Readings(c.Type.Kind); {
		case c.FromPath:
		case usual == cell.DayFirst:
			format = cmp.Or(format, s.DateFormat)
		case usual == cell.Point && !t.native:
			t.reading = map[string]cell.Reading{".": cell.Point, ",": cell.Comma}[s.Decimal]
		}
		if format != "" {
			if t.parser.Layout, err = cell.ParseLayout(format); err != nil {
				return &catalog.Error{At: c.At, Message: err.Error()}
			}
		}
		t.hasty = t.reading != cell.Comma && (t.native || t.parser.Layout == nil || !t.parser.Layout.HidesISO())
		switch usual, _ := cell.Readings(t.kind); {
		case bits && usual == cell.Point:
			t.respell, t.hasty = fromBits, false
		case at == catalog.TimestampTZ && zone != time.UTC && (t.kind == catalog.Timestamp || t.kind == catalog.Date):
			t.respell, t.hasty = inZone(zone), false
		}
		l.typers = append(l.typers, t)
	}
	return nil
}

func fromBits(spelling []byte) []byte {
	if number, ok := new(big.Int).SetString(string(spelling), 2); ok {
		return number.Append(nil, 10)
	}
	return spelling
}

// inZone spells an instant as the clocks of a zone showed it.
func inZone(zone *time.Location) func([]byte) []byte {
	read := nativeSpelling(catalog.Type{Kind: catalog.TimestampTZ})
	return func(spelling []byte) []byte {
		if instant, ok := read(spelling); ok {
			return time.UnixMicro(int64(instant.Low)).In(zone).AppendFormat(nil, "2006-01-02 15:04:05.999999")
		}
		return spelling
	}
}

// fill reads a column's cells. If valid is set, they are known to be UTF-8.
func (t *typer) fill(b *source.Batch, v *source.Vector, cells []record.Cell, valid bool) {
	for row, c := range cells {
		spelling := b.At(c.Span)
		switch {
		case c.Kind == record.Null:
			v.Null[row] = true
		case c.Kind == record.Failed:
			refuse(b, v, row, c, "stands for an expr that cannot be evaluated for this row")
		case t.nulls.has(spelling):
			refuse(b, v, row, c, "")
		case v.Spans == nil:
			t.readValue(b, v, row, c)
		case t.kind == catalog.Text && valid:
			v.Spans[row] = c.Span
		default:
			t.readBytes(b, v, row, c)
		}
	}
}

// refuse makes a cell null, and keeps its spelling and the reason, if there is any.
func refuse(b *source.Batch, v *source.Vector, row int, c record.Cell, why string) {
	if cell.CheckText(b.At(c.Span)) != "" {
		c.Span = b.Add([]byte(text.Printable(string(b.At(c.Span)))))
	}
	v.Null[row], v.Odd = true, append(v.Odd, source.Odd{Row: int32(row), Text: c.Span, Why: why})
}

func (t *typer) readBytes(b *source.Batch, v *source.Vector, row int, c record.Cell) {
	var why string
	spelling := b.At(c.Span)
	v.Spans[row] = c.Span
	switch t.kind {
	case catalog.JSON:
		why = cell.CheckJSON(spelling)
	case catalog.Blob:
		start := len(b.Bytes)
		b.Bytes, why = cell.AppendBlob(b.Bytes, spelling)
		v.Spans[row] = source.Span{Start: uint32(start), Len: uint32(len(b.Bytes) - start)}
		if why == "" && cell.CheckText(spelling) == "" {
			v.Odd = append(v.Odd, source.Odd{Row: int32(row), Text: c.Span})
		}
	default:
		why = cell.CheckText(spelling)
	}
	if why != "" {
		refuse(b, v, row, c, why)
	}
}

func (t *typer) readValue(b *source.Batch, v *source.Vector, row int, c record.Cell) {
	spelling := b.At(c.Span)
	value, ok := t.usual(spelling)
	if !ok || !t.hasty {
		if t.nulls.has(cell.Trim(spelling)) {
			refuse(b, v, row, c, "")
			return
		}
		if t.respell != nil {
			spelling = t.respell(spelling)
		}
		var why string
		parser := t.parser
		if t.native && len(spelling) >= len(time.DateOnly) && spelling[4] == '-' && spelling[7] == '-' {
			parser.Layout = nil
		}
		if value, why = parser.Parse(spelling, t.reading); t.isAmbiguous(spelling) {
			why = "could have a comma for its decimal mark or for its thousands; set decimal"
		}
		if why != "" && t.native && string(bytes.TrimPrefix(spelling, []byte("-"))) == "infinity" {
			why = "is not a finite value; list it under nulls, or declare the column as text"
		}
		if why != "" {
			refuse(b, v, row, c, why)
			return
		}
		v.Odd = append(v.Odd, source.Odd{Row: int32(row), Text: c.Span})
	}
	v.Words[row] = value.Low
	if v.High != nil {
		v.High[row] = value.High
	}
}

// isAmbiguous reports whether a number like 1,234 has no setting to say what it means.
func (t *typer) isAmbiguous(spelling []byte) bool {
	if usual, _ := cell.Readings(t.kind); usual != cell.Point || t.reading != cell.Unsettled || bytes.IndexByte(spelling, ',') < 0 {
		return false
	}
	_, ambiguous := cell.Evidence(t.kind, spelling)
	return ambiguous
}

// nativeSpelling reads what a database gives for a value of this very type.
// Nobody chose that spelling, so the value can stand for it in an error.
func nativeSpelling(t catalog.Type) cell.PlainFunc {
	plain := cell.Plain(t)
	switch t.Kind {
	case catalog.Boolean:
		return func(spelling []byte) (cell.Value, bool) {
			if len(spelling) != 1 {
				return plain(spelling)
			}
			at := strings.IndexByte("ft01", spelling[0])
			return cell.Value{Low: uint64(at & 1)}, at >= 0
		}
	case catalog.Double:
		parser := cell.Parser{Type: t}
		return func(spelling []byte) (cell.Value, bool) {
			value, why := parser.Parse(spelling, cell.Unsettled)
			return value, why == "" && bytes.IndexByte(spelling, ',') < 0
		}
	case catalog.Timestamp:
		return withFraction(plain)
	case catalog.TimestampTZ:
		wall := withFraction(cell.Plain(catalog.Type{Kind: catalog.Timestamp}))
		return func(spelling []byte) (cell.Value, bool) {
			spelling, inUTC := bytes.CutSuffix(spelling, []byte("+00"))
			value, ok := wall(spelling)
			return value, ok && inUTC
		}
	}
	return plain
}

// withFraction lets a timestamp have up to six digits after its seconds.
func withFraction(whole cell.PlainFunc) cell.PlainFunc {
	const point, places = len(time.DateTime), 6
	return func(spelling []byte) (cell.Value, bool) {
		if len(spelling) < point+2 || len(spelling) > point+1+places || spelling[point] != '.' {
			return whole(spelling)
		}
		value, ok := whole(spelling[:point])
		var micros uint64
		for i := point + 1; i <= point+places; i++ {
			if micros *= 10; i < len(spelling) {
				digit := spelling[i] - '0'
				micros, ok = micros+uint64(digit), ok && digit <= 9
			}
		}
		value.Low += micros
		return value, ok
	}
}
