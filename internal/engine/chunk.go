package engine

import (
	"runtime"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/source"
)

// Chunk is where a feed puts its next rows. A column that the statement does not use is skipped.
type Chunk struct {
	chunk   duckdb.DataChunk
	columns []Column
	pinner  runtime.Pinner
}

func (c *Chunk) vector(column int) (vector, bool) {
	v, err := c.chunk.GetVector(column)
	if err != nil {
		return vector{}, false
	}
	return vectorOf(v), true
}

// SetIntegers fills an integer column.
func (c *Chunk) SetIntegers(column int, numbers []int32) {
	if v, used := c.vector(column); used {
		copy(values[int32](v)[:], numbers)
	}
}

// SetBigints fills a bigint column.
func (c *Chunk) SetBigints(column int, numbers []int64) {
	if v, used := c.vector(column); used {
		copy(values[int64](v)[:], numbers)
	}
}

// SetVector fills a column with the first n values of from, whose spans point
// into bytes. Long text is not copied: bytes must not change before the
// producer's next call.
func (c *Chunk) SetVector(column int, from *source.Vector, bytes []byte, n int) {
	v, used := c.vector(column)
	if !used {
		return
	}
	switch t := c.columns[column].Type; {
	case t.IsBytes():
		if len(bytes) > 0 {
			c.pinner.Pin(&bytes[0])
		}
		texts := values[text](v)
		for i, s := range from.Spans[:n] {
			if from.Null[i] {
				s = source.Span{}
			}
			texts[i].set(bytes[s.Start : s.Start+s.Len])
		}
	case t.IsWide():
		// DuckDB flips a UUID's first bit, so that signed order is byte order.
		var flip uint64
		if t.Kind == catalog.UUID {
			flip = 1 << 63
		}
		wide := values[hugeint](v)
		for i, low := range from.Words[:n] {
			wide[i] = hugeint{low, from.High[i] ^ flip}
		}
	case t.Kind == catalog.Boolean:
		narrow(values[uint8](v), from.Words[:n])
	case t.Kind == catalog.Decimal && t.Precision <= 4:
		narrow(values[uint16](v), from.Words[:n])
	case t.Kind == catalog.Decimal && t.Precision <= 9, t.Kind == catalog.Integer, t.Kind == catalog.Date:
		narrow(values[uint32](v), from.Words[:n])
	default:
		copy(values[uint64](v)[:], from.Words[:n])
	}
	for i, null := range from.Null[:n] {
		if null {
			v.setNull(i)
		}
	}
}

func narrow[T uint8 | uint16 | uint32](to *[VectorSize]T, from []uint64) {
	for i, word := range from {
		to[i] = T(word)
	}
}

// setTexts fills a text column.
func (c *Chunk) setTexts(column int, texts []string) {
	v, used := c.vector(column)
	if !used {
		return
	}
	for i, s := range texts {
		value := []byte(s)
		if len(value) > inlineBytes {
			c.pinner.Pin(&value[0])
		}
		values[text](v)[i].set(value)
	}
}
