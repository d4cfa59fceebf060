package engine

import "github.com/bulkhead/bulkhead/internal/catalog"

// Slice is a Go slice as a column.
type Slice struct {
	column Column
	len    int
	put    func(c *Chunk, column, from, to int)
}

// Bigints makes a bigint column.
func Bigints(name string, numbers []int64) Slice {
	return Slice{Column{name, catalog.Type{Kind: catalog.Bigint}}, len(numbers),
		func(c *Chunk, column, from, to int) { c.SetBigints(column, numbers[from:to]) }}
}

// Integers makes an integer column.
func Integers(name string, numbers []int32) Slice {
	return Slice{Column{name, catalog.Type{Kind: catalog.Integer}}, len(numbers),
		func(c *Chunk, column, from, to int) { c.SetIntegers(column, numbers[from:to]) }}
}

// Texts makes a text column, of valid UTF-8.
func Texts(name string, texts []string) Slice {
	return Slice{Column{name, catalog.Type{Kind: catalog.Text}}, len(texts),
		func(c *Chunk, column, from, to int) { c.setTexts(column, texts[from:to]) }}
}

// List makes a feed of slices that have one length.
func List(slices ...Slice) *Feed {
	rows := slices[0].len
	feed := &Feed{Rows: int64(rows), Start: func() Producer {
		to := 0
		return func(c *Chunk) (int, error) {
			from := to
			to = min(from+VectorSize, rows)
			for i, s := range slices {
				s.put(c, i, from, to)
			}
			return to - from, nil
		}
	}}
	for _, s := range slices {
		feed.Columns = append(feed.Columns, s.column)
	}
	return feed
}
