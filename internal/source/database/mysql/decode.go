package mysql

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/bulkhead/bulkhead/internal/source/database"
	"github.com/bulkhead/bulkhead/internal/source/database/mysql/binlog"
)

// decoder turns events of rows into changes. Its buffers serve one row after another.
type decoder struct {
	sink   database.Sink
	change database.Change
	cells  [2][][]byte
	images [2][]database.Value
	text   []byte
}

// decode adds to resets each table that the event changes in a way that it does not show.
func (d *decoder) decode(ctx context.Context, table *mappedTable, e binlog.Event, resets *tableSet) error {
	rows, err := e.Rows(table.columns)
	if err != nil {
		return err
	}
	if rows.HidesCascades && e.Action() == binlog.Delete {
		resets.add(table.onDelete...)
	}
	if rows.HidesCascades && e.Action() == binlog.Update {
		for _, cascade := range table.onUpdate {
			if !slices.Contains(*resets, cascade.table) && d.mayChange(rows, cascade.column) {
				resets.add(cascade.table)
			}
		}
	}
	for _, r := range table.readers {
		if slices.Contains(*resets, r.table) {
			continue
		}
		if err := d.emit(ctx, r, table.columns, e.Action(), rows); errors.Is(err, errMisfit) {
			resets.add(r.table)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// next reads a row's one image, or an update's two.
func (d *decoder) next(rows *binlog.Rows, action binlog.Action) (err error) {
	if d.cells[0], err = rows.Next(d.cells[0][:0]); err == nil && action == binlog.Update {
		d.cells[1], err = rows.Next(d.cells[1][:0])
	}
	return err
}

// mayChange is false only if an update is seen to leave a column as it was in every row.
func (d *decoder) mayChange(rows binlog.Rows, column int) bool {
	if !rows.Whole(column + 1) {
		return true
	}
	for rows.More() {
		if d.next(&rows, binlog.Update) != nil {
			return true
		}
		if before, after := d.cells[0][column], d.cells[1][column]; !bytes.Equal(before, after) || (before == nil) != (after == nil) {
			return true
		}
	}
	return false
}

// emit ignores any columns past the table's own: servers keep hidden ones there, for some kinds of index.
func (d *decoder) emit(ctx context.Context, r *reader, stored []binlog.Column, action binlog.Action, rows binlog.Rows) error {
	if !rows.Whole(len(r.columns)) {
		return errMisfit
	}
	for i := range r.columns {
		if !r.columns[i].fits(stored[i].Format) {
			return errMisfit
		}
	}
	for rows.More() {
		err := d.next(&rows, action)
		if err != nil {
			return err
		}
		d.text = d.text[:0]
		if d.images[0], err = d.values(ctx, r, stored, d.cells[0], d.images[0][:0]); err != nil {
			return err
		}
		switch action {
		case binlog.Insert:
			d.change = database.Change{Table: r.table, Op: database.Insert, New: d.images[0]}
		case binlog.Delete:
			d.change = database.Change{Table: r.table, Op: database.Delete, Old: d.images[0]}
		case binlog.Update:
			if d.images[1], err = d.values(ctx, r, stored, d.cells[1], d.images[1][:0]); err != nil {
				return err
			}
			d.change = database.Change{Table: r.table, Op: database.Update, Old: d.images[0], New: d.images[1]}
		}
		if err := d.sink.Change(&d.change); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) values(ctx context.Context, r *reader, stored []binlog.Column, cells [][]byte, values []database.Value) ([]database.Value, error) {
	if d.text == nil {
		d.text = []byte{} // so that no empty text is nil
	}
	for i := range r.columns {
		if cells[i] == nil {
			values = append(values, database.Value{Null: true})
			continue
		}
		text, err := r.columns[i].appendStored(ctx, d.text, &stored[i], cells[i])
		if err != nil {
			return values, err
		}
		values = append(values, database.Value{Text: text[len(d.text):len(text):len(text)]})
		d.text = text
	}
	return values, nil
}
