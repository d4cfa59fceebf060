package inbox

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/bulkhead/bulkhead/internal/source/database/spool"
)

// MaxChanges bounds the memory of a Net, which takes about 40 bytes for each change.
const MaxChanges = 10_000_000

// The reasons why a queue cannot be used, so that its table must be read whole.
var (
	ErrDamaged = errors.New("the changes that were kept beside the warehouse are damaged")
	ErrTooMany = fmt.Errorf("more than %d changes were waiting", MaxChanges)
)

// Net is what a stretch of changes comes to, row by row. The lines stay in the queue's file.
type Net struct {
	Replaces []int64 // the origins of the stored rows that go
	// Standing counts the rows that are new or changed, and Deleted the stored rows that nothing replaces.
	Standing, Deleted int64

	file    *io.SectionReader
	offsets []int64
	links   []link
}

// link ties a change to the others of its row.
type link struct {
	previous int32 // the change that made the version which this one ends, or stored
	op       Op
	stands   bool // its new version is the last
	refilled bool // it is a delete, and another row has taken the key
	born     bool // the row was inserted in this stretch
}

const stored = -1

// event is a change as one origin sees it. An update that moves a row is two.
type event struct {
	origin     int64
	change     int32
	ends, adds bool
}

// Net folds the changes between two points. If keyed is set, no two rows share an origin.
func (q *Queue) Net(from, to Point, keyed bool) (*Net, error) {
	count := to.Changes - from.Changes
	if count > MaxChanges {
		return nil, ErrTooMany
	}
	if err := q.attach(); err != nil {
		return nil, err
	}
	n := &Net{
		file:    io.NewSectionReader(q.handle, from.Offset-q.Start, to.Offset-from.Offset),
		offsets: make([]int64, 0, count), links: make([]link, 0, count),
	}
	events, sum, offset := make([]event, 0, count), checksum(from.Sum), int64(0)
	err := n.scan(io.TeeReader(n.file, &sum), func(i int32, c *Change) error {
		n.offsets, n.links = append(n.offsets, offset), append(n.links, link{previous: stored, op: c.Op})
		offset += int64(headerBytes + len(c.Line))
		inPlace := c.Op == Update && c.Old == c.New
		if c.Op != Insert {
			events = append(events, event{origin: c.Old, change: i, ends: true, adds: inPlace})
		}
		if c.Op != Delete && !inPlace {
			events = append(events, event{origin: c.New, change: i, adds: true})
		}
		return nil
	})
	if err != nil || uint32(sum) != to.Sum || int64(len(n.links)) != count {
		return nil, ErrDamaged
	}
	n.fold(events, keyed)
	n.count()
	return n, nil
}

func (n *Net) fold(events []event, keyed bool) {
	slices.SortFunc(events, func(a, b event) int {
		if a.origin != b.origin {
			return cmp.Compare(a.origin, b.origin)
		}
		return int(a.change - b.change)
	})
	if keyed {
		n.Replaces = make([]int64, 0, len(events))
	}
	var live []int32
	for len(events) > 0 {
		size := 1
		for size < len(events) && events[size].origin == events[0].origin {
			size++
		}
		live = n.foldOrigin(events[:size], keyed, live[:0])
		events = events[size:]
	}
}

// foldOrigin plays one origin's events. A key always replaces the stored row,
// even by an insert, so that a change which a snapshot had already seen does no harm.
func (n *Net) foldOrigin(events []event, keyed bool, live []int32) []int32 {
	if keyed {
		n.Replaces = append(n.Replaces, events[0].origin)
	}
	for _, e := range events {
		switch last := len(live) - 1; {
		case e.ends && last >= 0:
			n.links[e.change].previous, live = live[last], live[:last]
		case keyed:
			live = live[:0]
		case e.ends:
			n.Replaces = append(n.Replaces, e.origin)
		}
		if e.adds {
			live = append(live, e.change)
		}
	}
	for _, change := range live {
		n.links[change].stands = true
	}
	if keyed && len(live) > 0 {
		for _, e := range events {
			n.links[e.change].refilled = true
		}
	}
	return live
}

func (n *Net) count() {
	for i := range n.links {
		l := &n.links[i]
		l.born = l.op == Insert || l.previous != stored && n.links[l.previous].born
		if l.stands {
			n.Standing++
		} else if l.op == Delete && !l.born && !l.refilled {
			n.Deleted++
		}
	}
}

// Each gives the last change of each row that stands, in the log's order.
func (n *Net) Each(each func(index int32, change *Change) error) error {
	return n.scan(io.NewSectionReader(n.file, 0, n.file.Size()), func(i int32, c *Change) error {
		if !n.links[i].stands {
			return nil
		}
		return each(i, c)
	})
}

func (n *Net) scan(from io.Reader, each func(int32, *Change) error) error {
	buffered := bufio.NewReaderSize(from, int(min(n.file.Size(), 256<<10)))
	var c Change
	for i, left := int32(0), n.file.Size(); left > 0; i++ {
		if err := c.read(buffered, left); err != nil {
			return err
		}
		if err := each(i, &c); err != nil {
			return err
		}
		left -= int64(headerBytes + len(c.Line))
	}
	return nil
}

func (c *Change) read(from io.Reader, most int64) error {
	h := slices.Grow(c.Line[:0], headerBytes)[:headerBytes]
	if _, err := io.ReadFull(from, h); err != nil {
		return err
	}
	c.Op, c.Partial = Op(h[0]), h[1] != 0
	c.Old, c.New = int64(binary.LittleEndian.Uint64(h[2:])), int64(binary.LittleEndian.Uint64(h[10:]))
	size := int(binary.LittleEndian.Uint32(h[18:]))
	if int64(size) > most {
		return ErrDamaged
	}
	c.Line = slices.Grow(h[:0], size)[:size]
	_, err := io.ReadFull(from, c.Line)
	return err
}

// Row is a line in pieces, which are still escaped.
type Row [][]byte

// Split cuts a line into its cells.
func Split(line []byte) Row { return bytes.Split(line[:len(line)-1], []byte("\t")) }

// Lacks reports whether a cell is Absent.
func (r Row) Lacks(field int) bool { return string(r[field]) == Absent }

// Set gives a cell its text, or null for nil.
func (r Row) Set(field int, text []byte) {
	if r[field] = []byte(spool.Null); text != nil {
		r[field] = spool.AppendCell(nil, text)
	}
}

// Line joins the cells again.
func (r Row) Line() []byte { return append(bytes.Join(r, []byte("\t")), '\n') }

// Complete fills a change's Absent cells from the earlier changes of its row.
// If it is not whole even so, the rest is in the stored row of that origin.
func (n *Net) Complete(index int32) (row Row, whole bool, origin int64, err error) {
	for ; index != stored && !whole; index = n.links[index].previous {
		var c Change
		left := n.file.Size() - n.offsets[index]
		if err := c.read(io.NewSectionReader(n.file, n.offsets[index], left), left); err != nil {
			return nil, false, 0, err
		}
		earlier := Split(c.Line)
		if row == nil {
			row = earlier
		}
		whole, origin = true, c.Old
		for field := range row {
			if row.Lacks(field) {
				row[field] = earlier[field]
				whole = whole && !row.Lacks(field)
			}
		}
	}
	return row, whole, origin, nil
}
