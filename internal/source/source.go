// Package source is the boundary between the places that rows come from and staging.
//
// A table's rows come in units: a file each. Units are grouped in parts, one
// for each tenant that the path names. A part is taken whole or not at all.
package source

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Source reads one table.
type Source interface {
	// List says what there is to read, without reading rows. An error fails the whole table.
	List(ctx context.Context, request Request) (Listing, error)
}

// Request says what staging already has, and how eagerly to read.
type Request struct {
	Known []Known
	// Full asks for every unit to be read whole, changed or not.
	Full bool
	// Unattended is set when nobody asked for this load, so files in flight are left for later.
	Unattended bool
	// Now is the wall clock, against which a file is found to have settled.
	Now time.Time
}

// Known is a unit as it stood after its last good read.
type Known struct {
	Name string
	Part string
	Mark []byte // from its Receipt
	Gone bool   // an earlier listing found it gone
}

// Listing is what a source holds now.
type Listing struct {
	// Units has each unit that is there, and each known one that has newly gone, in path order.
	Units []Unit
	// Failures has the parts that cannot be read, among them a snapshot's
	// part with no file left. The part "" fails the whole table.
	Failures map[string]error
	// Notices are warnings for the operator, such as a file that nearly matched.
	Notices []string
}

// Change says how a unit differs from what is known of it.
type Change uint8

// The ways in which a unit can differ.
const (
	Unchanged Change = iota
	Whole            // new or rewritten: its reader gives every row
	Grown            // appended to: its reader gives the new rows only
	Gone             // no longer there
)

// Unit is one file of a table.
type Unit struct {
	// Name is unique in the table, and is shown to users as the file of an error.
	Name string
	// Part is the canonical text of the table's PartColumns, joined with "/".
	Part   string
	Change Change
	Bytes  int64 // how much there is to read, for progress
	// FromLine is set when a Grown unit's reader starts again at the last
	// receipt's OpenLine. The row that was read from that line is withdrawn.
	FromLine int64
	// Open starts to read a Whole or Grown unit. It is called again after ErrAgain.
	Open func(ctx context.Context) (Reader, error)
}

// Reader gives the rows of one unit. Any error fails the unit's part, and
// should name the place, the cause and the remedy; the caller adds the unit's name.
type Reader interface {
	// Next resets the batch and fills it with at least one row, or returns io.EOF.
	// Several goroutines may call it at once, each with a batch of its own.
	Next(batch *Batch) error
	// Finish is called once, after every call of Next has returned and one gave io.EOF.
	// It fails if the rows are not to be trusted, as when the file changed meanwhile.
	Finish() (Receipt, error)
	// Close releases the reader, finished or not.
	Close() error
}

// ErrAgain, from Next or Finish, asks for the rows given so far to be dropped
// and the unit to be opened again: the reader has learnt how to read it.
var ErrAgain = errors.New("the file must be read again")

// MaxAttempts bounds how often a unit is opened in one cycle.
const MaxAttempts = 8

// Guard turns a panic into an error, so that one tenant's file cannot stop the others' load.
func Guard(read func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the file could not be read (%v); export it again", cause)
		}
	}()
	return read()
}

// Receipt is what a finished read leaves. It is stored with the rows that were read.
type Receipt struct {
	// Mark is the source's own record of the unit: its version, position and detected settings.
	Mark []byte
	// OpenLine is the line of a last row that had no line end, in a table that appends; else 0.
	OpenLine int64
	// Sheet, and the column letter in Cells of each declared column, locate errors in a workbook.
	Sheet string
	Cells map[string]string
	// Ignored has the source's columns that the table does not declare.
	Ignored []string
	// Detected has the settings that were detected, by their names in the configuration.
	Detected map[string]string
	// Notices are warnings for the operator. The caller adds the unit's name.
	Notices []string
}
