// Package filetest writes tables as files in many formats and dialects, and
// reads a source as staging would. It is for tests and benchmarks.
package filetest

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/cell"
	"github.com/bulkhead/bulkhead/internal/source"
)

// Null is how a null is shown in a Row.
const Null = "∅"

// Row is a row as it was read.
type Row struct {
	Line int64
	// Cells has each value's plain text, Null, or "!" and the spelling of a value that cannot be read.
	Cells   []string
	Deleted bool
	Broken  string // why the row breaks the format rule
	Text    string // the line, if it does
}

// String joins the cells with bars. A broken row is "!format", and a delete starts with "delete".
func (r Row) String() string {
	switch {
	case r.Broken != "":
		return "!format"
	case r.Deleted:
		return "delete " + strings.Join(r.Cells, "|")
	}
	return strings.Join(r.Cells, "|")
}

// Result is a finished read.
type Result struct {
	Rows     []Row // by line
	Attempts int
	source.Receipt
}

// Read reads a unit with two goroutines, again as often as it asks.
func Read(ctx context.Context, table *catalog.Table, unit source.Unit) (Result, error) {
	for attempts := 1; ; attempts++ {
		result, err := attempt(ctx, table, unit)
		if !errors.Is(err, source.ErrAgain) {
			result.Attempts = attempts
			return result, err
		}
	}
}

func attempt(ctx context.Context, table *catalog.Table, unit source.Unit) (result Result, err error) {
	reader, err := unit.Open(ctx)
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, reader.Close()) }()
	var group errgroup.Group
	var rows [2][]Row
	for i := range rows {
		group.Go(func() error {
			for batch := source.NewBatch(table); ; {
				if err := reader.Next(batch); errors.Is(err, io.EOF) {
					return nil
				} else if err != nil {
					return err
				}
				rows[i] = append(rows[i], Rows(table, batch)...)
			}
		})
	}
	if err := group.Wait(); err != nil {
		return result, err
	}
	result.Rows = slices.Concat(rows[:]...)
	slices.SortFunc(result.Rows, func(a, b Row) int { return cmp.Compare(a.Line, b.Line) })
	result.Receipt, err = reader.Finish()
	return result, err
}

// Rows shows a batch's rows.
func Rows(table *catalog.Table, b *source.Batch) []Row {
	rows := make([]Row, b.Len)
	for i := range rows {
		rows[i] = Row{Line: b.Lines[i], Deleted: b.Deleted[i], Cells: make([]string, len(table.Columns))}
	}
	for c, column := range table.Columns {
		for i := range rows {
			rows[i].Cells[c] = show(column.Type, b, &b.Columns[c], i)
		}
		for _, odd := range b.Columns[c].Odd {
			if odd.Why != "" {
				rows[odd.Row].Cells[c] = fmt.Sprintf("!%s", b.At(odd.Text))
			}
		}
	}
	for _, broken := range b.Broken {
		rows[broken.Row].Broken, rows[broken.Row].Text = broken.Why, string(b.At(broken.Text))
	}
	return rows
}

func show(t catalog.Type, b *source.Batch, v *source.Vector, row int) string {
	switch {
	case v.Null[row]:
		return Null
	case t.Kind == catalog.Blob:
		return `\x` + hex.EncodeToString(b.At(v.Spans[row]))
	case t.IsBytes():
		return string(b.At(v.Spans[row]))
	case t.IsWide():
		return cell.Format(t, cell.Value{Low: v.Words[row], High: v.High[row]})
	}
	return cell.Format(t, cell.Value{Low: v.Words[row]})
}
