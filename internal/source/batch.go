package source

import "github.com/bulkhead/bulkhead/internal/catalog"

// BatchRows is the most rows in a batch. It equals the engine's vector size.
const BatchRows = 2048

// Batch is up to BatchRows rows, typed and stored by column. Its slices of
// BatchRows elements keep that length; the first Len elements count.
type Batch struct {
	Len   int
	Lines []int64 // where each row starts, from 1 and ascending; all 0 where rows have no lines
	// Origins has a hash of what identifies each row at its source, in a unit
	// that may be Patched later. Elsewhere it is left 0.
	Origins []int64
	Deleted []bool   // the row marks its key as deleted
	Columns []Vector // one for each declared column, path columns too
	Broken  []Broken // ascending by row
	// Bytes holds all that spans point to. A reader may keep other bytes there too.
	Bytes []byte
	// Consumed is how much of the unit's Bytes this batch stands for.
	Consumed int64
}

// Span is a stretch of a batch's Bytes.
type Span struct{ Start, Len uint32 }

// Vector is one column of a batch. A null's value is ignored.
//
// Words holds a boolean as 0 or 1; an integer or an unscaled decimal as an
// int64; a double as its bits; a date as days, and a timestamp as microseconds,
// since 1970; a time as microseconds since midnight. A wide value has its low
// half in Words and its high half in High: a decimal in two's complement, a
// UUID as its 16 bytes in big-endian order.
type Vector struct {
	Null  []bool
	Words []uint64
	High  []uint64
	Spans []Span // text and JSON, as valid UTF-8, and blobs
	// Odd has the cells that the source did not spell plainly, ascending by row.
	//
	// The plain spelling is "" for null; text and JSON as they are; true and
	// false; -12; a decimal with every digit of its scale and one before the
	// point (0.50); 2024-01-31; 09:30:00; 2024-01-31 09:30:00; a UUID in lower
	// case with dashes. Doubles, blobs, timestamptz values and fractions of a
	// second have no plain spelling.
	Odd []Odd
}

// Odd is a cell as the source spelled it, kept in case its row turns out to be an error.
type Odd struct {
	Row  int32
	Text Span
	// Why is set if the cell cannot be read as its type; the cell is then null.
	// It follows "which" in a sentence: "is not a whole number".
	Why string
}

// Broken is a row that breaks the format rule. Its cells are null, but for path columns.
type Broken struct {
	Row  int32
	Text Span   // the line as it stands
	Why  string // a whole clause: "the line has 3 cells, but the header has 2"
}

// NewBatch makes an empty batch for a table.
func NewBatch(table *catalog.Table) *Batch {
	b := &Batch{
		Lines:   make([]int64, BatchRows),
		Origins: make([]int64, BatchRows),
		Deleted: make([]bool, BatchRows),
		Columns: make([]Vector, len(table.Columns)),
	}
	for i, c := range table.Columns {
		v := &b.Columns[i]
		v.Null = make([]bool, BatchRows)
		if c.Type.IsBytes() {
			v.Spans = make([]Span, BatchRows)
			continue
		}
		v.Words = make([]uint64, BatchRows)
		if c.Type.IsWide() {
			v.High = make([]uint64, BatchRows)
		}
	}
	return b
}

// Reset empties the batch and keeps its memory.
func (b *Batch) Reset() {
	b.Len, b.Consumed = 0, 0
	b.Bytes, b.Broken = b.Bytes[:0], b.Broken[:0]
	clear(b.Deleted)
	for i := range b.Columns {
		clear(b.Columns[i].Null)
		b.Columns[i].Odd = b.Columns[i].Odd[:0]
	}
}

// At returns the bytes of a span.
func (b *Batch) At(s Span) []byte { return b.Bytes[s.Start : s.Start+s.Len] }

// Add copies text into the batch.
func (b *Batch) Add(text []byte) Span {
	s := Span{Start: uint32(len(b.Bytes)), Len: uint32(len(text))}
	b.Bytes = append(b.Bytes, text...)
	return s
}
