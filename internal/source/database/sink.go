package database

import (
	"slices"

	"github.com/bulkhead/bulkhead/internal/source/database/inbox"
	"github.com/bulkhead/bulkhead/internal/source/database/spool"
)

// sink puts a log's transactions in the queues of the tables that they concern.
type sink struct {
	box      *inbox.Inbox
	snapshot LogSnapshot // nil if none was taken
	readers  map[*Table][]*feed
	touched  []*feed
	err      error // the inbox's own, after which it must not be saved

	old, cells [][]byte
	line       []byte
}

func newSink(f *follower, snapshot LogSnapshot) *sink {
	s := &sink{box: f.box, snapshot: snapshot, readers: map[*Table][]*feed{}}
	for _, feed := range f.feeds {
		if feed.err == nil {
			s.readers[feed.table] = append(s.readers[feed.table], feed)
		}
	}
	return s
}

func (s *sink) Change(change *Change) error {
	for _, feed := range s.readers[change.Table] {
		if change.Untold {
			s.box.Doubt(feed.declared.Name)
			feed.untold = true
		}
		if feed.queue == nil || feed.reset {
			continue
		}
		if !feed.touched {
			feed.touched, s.touched = true, append(s.touched, feed)
		}
		c, usable := s.encode(feed, change)
		unseen := c.Op == inbox.Update && c.Old == c.New && len(feed.identity) == 0 // only undeclared columns changed
		if feed.reset, feed.isolated = !usable, change.Isolated; usable && !unseen {
			if s.err = feed.queue.Add(c); s.err != nil {
				return s.err
			}
		}
	}
	return nil
}

// encode keeps what a table needs of a change. It is of no use if it does not say which row it concerns.
func (s *sink) encode(feed *feed, change *Change) (c inbox.Change, usable bool) {
	if change.Op == Reset {
		return c, false
	}
	c.Op = [...]inbox.Op{Insert: inbox.Insert, Update: inbox.Update, Delete: inbox.Delete}[change.Op]
	s.old, s.cells, s.line = s.old[:0], s.cells[:0], s.line[:0]
	for field, column := range feed.layout.Uses {
		identifies := len(feed.identity) == 0 || slices.Contains(feed.identity, field)
		before, after := Value{Absent: true}, Value{Null: true}
		if change.Op != Delete {
			after = change.New[column]
		}
		switch {
		case change.Op == Insert:
			before = after
		case !identifies:
		case change.Old != nil:
			before = change.Old[column]
		case change.Op == Update && len(feed.identity) > 0:
			before = after
		}
		if after.Absent {
			after = before
		}
		if before.Absent && (identifies || change.Op == Insert) {
			return c, false
		}
		s.old, s.cells = append(s.old, before.cell()), append(s.cells, after.cell())
		s.line, c.Partial = append(after.appendTo(s.line), '\t'), c.Partial || after.Absent
	}
	if change.Op != Insert {
		c.Old = feed.layout.Origin(s.old)
	}
	if change.Op != Delete {
		s.line[len(s.line)-1] = '\n'
		c.New, c.Line = feed.layout.Origin(s.cells), s.line
	}
	return c, true
}

// cell is nil for null only.
func (v Value) cell() []byte {
	switch {
	case v.Null:
		return nil
	case v.Text == nil:
		return []byte{}
	}
	return v.Text
}

func (v Value) appendTo(line []byte) []byte {
	switch {
	case v.Absent:
		return append(line, inbox.Absent...)
	case v.Null:
		return append(line, spool.Null...)
	}
	return spool.AppendCell(line, v.Text)
}

func (s *sink) Commit(commit Commit) error {
	seen := len(s.touched) == 0 || s.snapshot == nil || s.snapshot.Sees(commit)
	for _, feed := range s.touched {
		switch {
		case feed.fresh && seen:
			feed.queue.Rollback()
		case feed.reset && feed.isolated && !seen:
			// This load stops short of it. To start again would never end while such changes keep coming.
			feed.queue.Rollback()
			feed.queue.Spent = true
		case feed.reset:
			if s.box.Reset(feed.declared.Name); feed.untold {
				s.box.Doubt(feed.declared.Name)
			}
			feed.queue = nil
		case seen:
			feed.queue.Commit()
		default:
			if s.err = feed.queue.Postpone(); s.err != nil {
				return s.err
			}
		}
		feed.touched, feed.reset, feed.untold = false, false, false
	}
	s.touched, s.box.At = s.touched[:0], commit.At
	return nil
}
