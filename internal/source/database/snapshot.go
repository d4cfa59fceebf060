package database

import (
	"context"
	"encoding/hex"
	"io"
	"math/big"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/cell"
	"github.com/bulkhead/bulkhead/internal/source"
)

// read takes a table's rows from a snapshot: all of them, or those that its cursor chooses.
func (p *pass) read(ctx context.Context, snapshot Snapshot, j *job) (err error) {
	current := j.was.Definition == j.definition && !j.Full && !j.isLogged()
	j.now = mark{Format: markFormat, Definition: j.definition, Stamp: stampOf(snapshot, j.table)}
	if current && j.now.Stamp != "" && j.now.Stamp == j.was.Stamp && !j.was.isDue(j.Request) {
		return nil
	}
	if j.cursor != nil {
		if err := j.placeCursor(ctx, snapshot, current); err != nil {
			return err
		}
	}
	start := p.file.Size()
	if err := j.copy(ctx, snapshot, &j.now, p.file); err != nil {
		p.file.Rewind(start)
		return err
	}
	switch {
	case current && j.now.sameRows(j.was):
		if p.file.Rewind(start); j.now == j.was {
			return nil
		}
		return j.offer(source.Patched, p.file, start)
	case j.now.From == "":
		return j.offer(source.Whole, p.file, start)
	}
	lines, err := p.file.Since(start)
	if err == nil {
		j.unit.Replaces, err = j.layout.Origins(lines)
	}
	if err != nil {
		return err
	}
	return j.offer(source.Patched, p.file, start)
}

func stampOf(snapshot Snapshot, table *Table) string {
	if stamper, ok := snapshot.(Stamper); ok {
		return stamper.Stamp(table)
	}
	return ""
}

// copy writes the rows that a mark chooses, and notes their size and digest in it.
func (b *binding) copy(ctx context.Context, snapshot Snapshot, m *mark, to io.Writer) error {
	rows := Rows{Table: b.table}
	if m.From != "" {
		rows.Cursor, rows.From = b.cursor, m.From
	}
	w := &digester{to: to, hash: xxh3.New()}
	err := snapshot.Copy(ctx, rows, b.columns, w)
	if w.err != nil {
		return w.err // a driver may have taken it for the connection's
	}
	sum := w.hash.Sum128().Bytes()
	m.Bytes, m.Digest = w.bytes, hex.EncodeToString(sum[:])
	return err
}

type digester struct {
	to    io.Writer
	hash  *xxh3.Hasher
	bytes int64
	err   error
}

func (d *digester) Write(p []byte) (n int, err error) {
	_, _ = d.hash.Write(p) // it never fails
	d.bytes += int64(len(p))
	if n, err = d.to.Write(p); err != nil {
		d.err = err
	}
	return n, err
}

func wallClock(request source.Request) time.Time {
	if request.Now.IsZero() {
		return time.Now().UTC()
	}
	return request.Now.UTC()
}

// isDue reports whether it is time to compare a cursor's table whole, as it is after the clock was set back.
func (m mark) isDue(request source.Request) bool {
	age := wallClock(request).Sub(m.Reconciled)
	return request.Table.Changes == catalog.ByCursor && (age < 0 || age >= request.Table.Cursor.Reconcile)
}

// placeCursor decides where this read starts, and finds where the next will.
func (j *job) placeCursor(ctx context.Context, snapshot Snapshot, current bool) (err error) {
	if j.now.Highest, err = snapshot.Highest(ctx, j.table, *j.cursor); err != nil {
		return err
	}
	if current && !j.was.isDue(j.Request) {
		j.now.From = j.lower(j.was.Highest)
	}
	// A cursor that went back says that rows were deleted, or that the database was restored.
	if j.now.From == "" || isBefore(j.now.Highest, j.was.Highest) {
		j.now.From, j.now.Reconciled = "", wallClock(j.Request)
	} else {
		j.now.Reconciled = j.was.Reconciled
	}
	return nil
}

// cursorValue reads a value of a cursor as a number, which for a time counts microseconds.
func cursorValue(text string) (value *big.Rat, isTime bool) {
	parser := cell.Parser{Type: catalog.Type{Kind: catalog.TimestampTZ}}
	if value, ok := new(big.Rat).SetString(text); ok {
		return value, false
	}
	if moment, why := parser.Parse([]byte(text), cell.Unsettled); why == "" {
		return new(big.Rat).SetInt64(int64(moment.Low)), true
	}
	return nil, false
}

// isBefore reports whether a cursor's value is lower than another, or cannot be compared with it.
func isBefore(a, b string) bool {
	x, xIsTime := cursorValue(a)
	y, yIsTime := cursorValue(b)
	return x == nil || y == nil || xIsTime != yIsTime || x.Cmp(y) < 0
}

// lower takes the overlap from a cursor's value. It gives "" where all rows must be read.
func (b *binding) lower(highest string) string {
	value, isTime := cursorValue(highest)
	switch {
	case value == nil:
		return ""
	case !isTime:
		floor := new(big.Int).Div(value.Num(), value.Denom())
		return floor.Sub(floor, big.NewInt(b.declared.Cursor.OverlapNumber)).String()
	}
	from := time.UnixMicro(value.Num().Int64()).UTC().Add(-b.declared.Cursor.OverlapTime)
	switch {
	case from.Year() <= 1:
		return ""
	case b.cursor.Type.Kind == catalog.Date:
		return from.Format(time.DateOnly)
	}
	return from.Format("2006-01-02 15:04:05.999999")
}
