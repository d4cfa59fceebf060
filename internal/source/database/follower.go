package database

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/source/database/inbox"
)

var errNoLog = errors.New("this kind of database keeps no log of changes; use snapshot or a cursor")

// follower drains a database's log into its inbox, for every table that reads
// it: asked for or not, held or not, none makes the server keep its log.
//
// A table's queue starts with a whole read, and takes just the transactions that
// the read's snapshot did not see. A mark is a point in a queue, so a table whose
// queue is gone, or no longer reaches back to its mark, is read whole again.
type follower struct {
	name   string // of the place
	log    Log
	box    *inbox.Inbox
	feeds  map[*catalog.Table]*feed
	tables []*Table // each once, however many declared tables read it
	lost   bool     // the server no longer had the inbox's position
}

// feed is a declared table's share of the log.
type feed struct {
	*binding
	err   error
	queue *inbox.Queue // nil while it waits for a whole read
	fresh bool         // it was read from this round's snapshot
	cut   inbox.Point  // where the snapshot, or else the drain, ends

	touched, reset, isolated, untold bool // by the open transaction
}

// follow readies the log. Unless it may start one, it leaves the server as it is when there is none to go on with.
func (at *place) follow(ctx context.Context, conn Conn, mayStart bool) (_ *follower, err error) {
	logger, ok := conn.(Logger)
	if !ok {
		return nil, errNoLog
	}
	f := &follower{name: at.name()}
	if f.log, err = logger.Log(ctx); err != nil {
		if errors.As(err, new(GapError)) && at.hasInbox() {
			err = errors.Join(err, at.noteGap())
		}
		return nil, err
	}
	defer func() {
		if err != nil {
			f.close()
		}
	}()
	if err := at.home().claim(); err != nil {
		return nil, err
	}
	if f.box, err = inbox.Open(at.folder()); err != nil {
		return nil, err
	}
	if err := f.bind(ctx, at, conn); err != nil {
		return nil, err
	}
	if f.box.Server == "" && (!mayStart || len(f.tables) == 0) {
		return f, nil
	}
	changed, err := f.log.Follow(ctx, f.tables)
	if err == nil && changed {
		err = f.bind(ctx, at, conn)
	}
	if err != nil {
		return nil, err
	}
	return f, f.resume(ctx, mayStart)
}

// noteGap leaves the inbox at a position that no server holds.
func (at *place) noteGap() error {
	box, err := inbox.Open(at.folder())
	if err != nil {
		return err
	}
	box.Restart("gap", "")
	return box.Save()
}

func (f *follower) close() {
	if f.box != nil {
		f.box.Close()
	}
	_ = f.log.Close() // all that counts was durable before
}

func (f *follower) bind(ctx context.Context, at *place, conn Conn) error {
	f.feeds, f.tables = map[*catalog.Table]*feed{}, nil
	for _, declared := range at.logged {
		b, err := at.bind(ctx, conn, declared)
		if IsTransient(err) {
			return err
		}
		if f.feeds[declared] = (&feed{binding: b, err: err}); err != nil {
			continue
		}
		i := slices.IndexFunc(f.tables, func(t *Table) bool { return t.Schema == b.table.Schema && t.Name == b.table.Name })
		switch {
		case i < 0:
			f.tables = append(f.tables, b.table)
		case slices.Equal(f.tables[i].Columns, b.table.Columns):
			b.table = f.tables[i]
		default:
			return Transient(errRestless)
		}
	}
	return ctx.Err()
}

// resume finds whether the log goes on from where the inbox ends, and which queues still mean what they did.
func (f *follower) resume(ctx context.Context, mayStart bool) error {
	if f.box.Server != "" {
		holds, err := f.log.Holds(ctx, f.position())
		if err != nil {
			return err
		}
		if f.lost = !holds; f.lost {
			f.box.Restart("", "")
		}
	}
	if f.box.Server == "" && mayStart {
		position, err := f.log.Start(ctx)
		if err != nil {
			return err
		}
		f.box.Restart(position.Server, position.At)
	}
	f.prune()
	return nil
}

// prune ends the queues that no longer mean what they did, and forgets the tables that the log is not watched for.
func (f *follower) prune() {
	kept, watched := map[string]bool{}, map[string]string{}
	for declared, feed := range f.feeds {
		if feed.err != nil {
			continue
		}
		watched[declared.Name] = feed.definition
		switch q := f.box.Queues[declared.Name]; {
		case q == nil:
		case q.Definition == feed.definition && !q.Spent && !q.Overfull():
			feed.queue, kept[declared.Name] = q, true
		case configuredAlike(q.Definition, feed.definition):
			f.box.Reset(declared.Name)
		}
	}
	for name := range f.box.Queues {
		if !kept[name] {
			f.box.Drop(name)
		}
	}
	maps.DeleteFunc(f.box.Resets, func(name string, r *inbox.Reset) bool { return !configuredAlike(r.Definition, watched[name]) })
}

// told reports whether the log has told of every row that went since a job's last read.
func (f *follower) told(j *job) bool {
	if j.Full || !sameLineage(j.was.Definition, j.definition) {
		return false
	}
	if q := f.box.Queues[j.Table.Name]; q != nil && q.Has(j.was.Point) {
		return true
	}
	r := f.box.ResetAfter(j.Table.Name, j.was.Point)
	return r != nil && !r.Untold
}

func (f *follower) position() Position { return Position{Server: f.box.Server, At: f.box.At} }

// assign decides whether a job can be done from the inbox.
func (f *follower) assign(j *job) {
	feed := f.feeds[j.Table]
	j.binding, j.err = feed.binding, feed.err
	switch {
	case j.err != nil || j.Full || j.was.Point.Epoch == "":
	case feed.queue != nil && feed.queue.Has(j.was.Point):
		j.fromInbox = true
	case f.lost:
		j.why = "the server no longer has the log from where the last read ended"
	case !configuredAlike(j.was.Definition, j.definition):
		j.why = "its configuration has changed"
	case f.box.ResetAfter(j.Table.Name, j.was.Point) != nil:
		j.why = cmp.Or(j.why, "it was truncated or altered, or the log may not give all of its changes row by row")
	case j.why == "":
		j.why = "the log was not followed from where the last read ended"
	}
}

// begin starts the queue of a table that has been read from the open snapshot.
func (f *follower) begin(j *job) {
	feed := f.feeds[j.Table]
	feed.queue, feed.fresh = f.box.Begin(j.Table.Name, j.definition), true
}

// drain takes what the log has. Whole transactions are kept even if the connection breaks, so that a long backlog shrinks.
func (f *follower) drain(ctx context.Context, snapshot LogSnapshot) error {
	if f.box.Server == "" {
		return nil
	}
	s := newSink(f, snapshot)
	drained := f.log.Drain(ctx, f.position(), f.tables, s)
	if s.err != nil {
		return s.err
	}
	for _, feed := range f.feeds {
		if feed.queue == nil {
			continue
		}
		var err error
		if feed.cut, err = feed.queue.Seal(); err != nil {
			return err
		}
	}
	if err := f.box.Save(); err != nil {
		return err
	}
	if drained != nil {
		return drained
	}
	return f.log.Acknowledge(ctx, f.position())
}
