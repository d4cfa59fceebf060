package files

import (
	"bytes"
	"io"
	"time"

	"github.com/bulkhead/bulkhead/internal/source/files/record"
	"github.com/bulkhead/bulkhead/internal/source/files/text"
)

var documentColumns = []string{"path", "text", "modified_at"}

// document is the decoder of a file that is one row.
type document struct {
	cells   []string // as documentColumns has them
	columns []int    // for each field
	fault   string
	given   bool
}

func (o *opener) openDocument(stream *text.Stream) (*document, error) {
	binding, err := o.fields.Bind(documentColumns)
	if err != nil {
		return nil, err
	}
	content, err := io.ReadAll(io.LimitReader(stream, record.MaxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(content) > record.MaxBytes {
		return nil, record.TooLong("the document")
	}
	modified := time.Unix(0, o.file.stamp.modified).UTC().Format("2006-01-02 15:04:05.999999Z")
	d := &document{cells: []string{o.name, string(content), modified}, columns: binding.Columns}
	if bytes.IndexByte(content, 0) >= 0 || bytes.HasPrefix(content, []byte("%PDF-")) {
		d.fault = "the file is not plain text; save it as text, or leave it out of from"
		return d, nil
	}
	sound, err := stream.Check(content)
	if !sound {
		d.fault = "the file has bytes that are not valid " + stream.Encoding.Name + "; correct them, or set encoding"
	}
	return d, err
}

func (d *document) Cut(b *record.Block) error {
	if d.given {
		return nil
	}
	d.given = true
	row := b.AddRow(1, nil)
	b.Blank(row)
	if d.fault != "" {
		b.Break(row, d.fault)
		return nil
	}
	for f, column := range d.columns {
		if column >= 0 {
			b.Set(f, row, d.cells[column], record.Native)
		}
	}
	return nil
}

func (d *document) Split(*record.Block) error { return nil }

func (d *document) Summary() (record.Summary, error) { return record.Summary{}, nil }

func (d *document) Close() error { return nil }
