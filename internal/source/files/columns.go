package files

import (
	"context"
	"errors"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/source"
	"github.com/bulkhead/bulkhead/internal/source/files/record"
)

// Columns returns the names of a file's columns, for a table that is yet to be
// declared. Of JSON, they are the keys of the first rows, sorted.
func Columns(ctx context.Context, path string, settings catalog.Settings) ([]string, error) {
	f, err := openFile(path)
	if err != nil {
		return nil, err
	}
	defer f.close()
	o := opener{file: f, name: path, settings: settings, fields: record.NewFields(nil)}
	names, err := o.columns(ctx)
	if errors.Is(err, errNotUTF8) {
		o.fallback = true
		return o.columns(ctx)
	}
	return names, err
}

func (o *opener) columns(ctx context.Context) (names []string, err error) {
	d, err := o.open(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, d.Close()) }()
	if d.format == catalog.FormatDocument {
		return append(names, documentColumns...), nil
	}
	var b record.Block
	b.Reset(source.NewBatch(&catalog.Table{}), 0)
	if err := d.Cut(&b); err != nil {
		return nil, err
	}
	if err := d.Split(&b); err != nil {
		return nil, err
	}
	summary, err := d.Summary()
	return summary.Ignored, err
}
