package mysql

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/source/database"
	"github.com/bulkhead/bulkhead/internal/source/database/mysql/binlog"
)

// holdLimit bounds the bytes of rows that wait in memory to learn whether they count.
const holdLimit = 16 << 20

// longestStatement bounds what is taken apart. Anything longer is surely a write.
const longestStatement = 1 << 20

// longestRestart is how many seconds a server may be away and still be trusted not to have
// run without its binlog. After a crash it is not trusted: the binlog may have lost its end.
const longestRestart = 60

// transaction is what has been read of one. The binlog can hold rows that are
// then rolled back, so they wait here. If they outgrow holdLimit they go to the
// sink, and a rollback can then be mended only by reading their tables whole.
type transaction struct {
	start      place
	xa         bool
	held       []heldRows
	size       int
	savepoints map[string]int // how many of held came before each
	spilled    tableSet
	resets     tableSet
	redefines  bool // it may have done what older snapshots are not shielded from, as TRUNCATE does
	untold     bool // it may have removed rows by other means than a write or a TRUNCATE
}

type heldRows struct {
	table *mappedTable
	event binlog.Event
}

// tableSet is small, and keeps its order.
type tableSet []*database.Table

func (s *tableSet) add(tables ...*database.Table) {
	for _, table := range tables {
		if !slices.Contains(*s, table) {
			*s = append(*s, table)
		}
	}
}

// assembler turns events into whole transactions.
type assembler struct {
	decoder
	watched   *watched
	unpacker  binlog.Unpacker
	from      position
	at        position // just after the event in hand
	reached   position // the latest place between two transactions
	committed place    // the sink has had the transactions up to here
	stopped   uint32   // when the server shut down, if that ended the file

	current      transaction
	open         bool // some of a transaction has been read
	explicit     bool // it began with BEGIN, so that no single statement ends it
	prepared     map[string]transaction
	preparedSize int
}

func newAssembler(w *watched, from position, sink database.Sink) *assembler {
	return &assembler{
		decoder: decoder{sink: sink}, watched: w, prepared: map[string]transaction{},
		from: from, reached: position{place: from.start()}, committed: from.place,
	}
}

// take reads an event, which ends at a position.
func (a *assembler) take(ctx context.Context, e binlog.Event, at position) error {
	a.at = at
	err := a.dispatch(ctx, e)
	if !a.open && at.born != 0 {
		a.reached = at
	}
	return err
}

func (a *assembler) dispatch(ctx context.Context, e binlog.Event) error {
	switch e.Type {
	case binlog.Rotate:
	case binlog.FormatDescription: // a file that ends within a transaction was cut off by a crash
		a.rollBack(0)
		a.open = false
		if e.FollowsStart() && (e.Time < a.stopped || e.Time-a.stopped > longestRestart) {
			a.distrust()
			return a.finish(ctx)
		}
		a.stopped = 0
	case binlog.Stop:
		a.stopped = e.Time
	case binlog.GTID, binlog.AnonymousGTID, binlog.TaggedGTID, binlog.MariaGTID:
		a.open, a.explicit, a.current.xa, a.current.start = true, false, false, a.reached.place
		if e.Type == binlog.MariaGTID {
			a.explicit, a.current.xa = e.Begins()
		}
	case binlog.Payload:
		return a.unpacker.Each(e, func(inner binlog.Event) error { return a.dispatch(ctx, inner) })
	case binlog.TableMapping:
		return a.watched.remember(e)
	case binlog.Query, binlog.CompressedQuery:
		return a.statement(ctx, e)
	case binlog.XID:
		return a.finish(ctx)
	case binlog.XAPrepare:
		return a.prepare(ctx, e)
	default:
		if e.Action() != 0 {
			return a.hold(ctx, e)
		}
		if !e.IsAside() { // LOAD DATA as a statement, a note of lost events, or something newer than this code
			a.distrust()
			return a.finishStatement(ctx)
		}
	}
	return nil
}

// distrust is for what may have done anything to any table.
func (a *assembler) distrust() {
	a.current.resets.add(a.watched.all...)
	a.current.redefines, a.current.untold = true, true
}

func (a *assembler) statement(ctx context.Context, e binlog.Event) error {
	schema, text, err := e.Statement()
	if err != nil {
		return err
	}
	if len(text) > longestStatement {
		a.distrust()
		return a.finishStatement(ctx)
	}
	// The server writes these itself, always in this spelling.
	switch sql := string(text); {
	case sql == "BEGIN", strings.HasPrefix(sql, "XA START "):
		a.open, a.explicit, a.current.xa = true, true, sql != "BEGIN"
	case sql == "COMMIT":
		return a.finish(ctx)
	case sql == "ROLLBACK":
		a.rollBack(0)
		return a.finish(ctx)
	case strings.HasPrefix(sql, "SAVEPOINT "):
		if a.current.savepoints == nil {
			a.current.savepoints = map[string]int{}
		}
		a.current.savepoints[savepointName(sql)] = len(a.current.held)
	case strings.HasPrefix(sql, "ROLLBACK TO "):
		kept, known := a.current.savepoints[savepointName(sql)]
		if !known {
			a.current.resets.add(a.watched.all...)
		}
		a.rollBack(kept)
	case strings.HasPrefix(sql, "XA END "):
	case strings.HasPrefix(sql, "XA COMMIT "), strings.HasPrefix(sql, "XA ROLLBACK "):
		words := strings.Fields(sql + " ?")
		return a.decide(ctx, words[2], words[1] == "COMMIT")
	default:
		ts := tokenize(sql)
		a.current.resets.add(a.watched.affectedBy(ts, string(schema))...)
		if verb := ts.at(0); !verb.isAny(writingVerbs...) {
			a.current.redefines, a.current.untold = true, a.current.untold || !verb.is("truncate")
		}
		if ts[max(len(ts)-2, 0):].startWith("start", "transaction") { // ends MySQL's CREATE TABLE ... SELECT, whose rows follow
			a.explicit = true
		}
		return a.finishStatement(ctx)
	}
	return nil
}

func savepointName(sql string) string {
	ts := tokenize(sql)
	return strings.ToLower(ts.at(len(ts) - 1).text)
}

func (a *assembler) hold(ctx context.Context, e binlog.Event) error {
	table, known := a.watched.mapped[e.TableID()]
	if !known {
		a.current.resets.add(a.watched.all...)
	}
	if table == nil || table.interest == nil {
		return nil
	}
	t := &a.current
	e.Body = bytes.Clone(e.Body)
	t.held, t.size = append(t.held, heldRows{table, e}), t.size+len(e.Body)
	switch {
	case t.xa && t.size+a.preparedSize > holdLimit:
		for _, rows := range t.held {
			t.resets.add(rows.table.affected...)
		}
		t.held, t.size = nil, 0
	case t.size > holdLimit:
		for _, rows := range t.held {
			t.spilled.add(rows.table.affected...)
		}
		return a.release(ctx)
	}
	return nil
}

// rollBack keeps only the first of the held rows.
func (a *assembler) rollBack(kept int) {
	t := &a.current
	t.resets.add(t.spilled...)
	t.held = t.held[:min(kept, len(t.held))]
}

// release gives the held rows to the sink, unless it has had them in an earlier drain.
func (a *assembler) release(ctx context.Context) error {
	t := &a.current
	if a.at.place > a.committed {
		for _, rows := range t.held {
			if err := a.decode(ctx, rows.table, rows.event, &t.resets); err != nil {
				return err
			}
		}
	}
	t.held, t.size = t.held[:0], 0
	for name := range t.savepoints {
		t.savepoints[name] = 0
	}
	return nil
}

func (a *assembler) finishStatement(ctx context.Context) error {
	if a.open && a.explicit {
		return nil
	}
	return a.finish(ctx)
}

func (a *assembler) finish(ctx context.Context) error {
	if err := a.release(ctx); err != nil {
		return err
	}
	resets, isolated, untold := a.current.resets, !a.current.redefines, a.current.untold
	a.current, a.open = transaction{held: a.current.held}, false
	a.watched.tidy()
	if a.at.place <= a.committed {
		return nil
	}
	for _, table := range resets {
		if err := a.sink.Change(&database.Change{Table: table, Op: database.Reset, Isolated: isolated, Untold: untold}); err != nil {
			return err
		}
	}
	return a.commit(a.at)
}

func (a *assembler) commit(at position) error {
	for _, t := range a.prepared {
		if at.undecided == 0 || t.start < at.undecided {
			at.undecided = t.start
		}
	}
	a.committed = at.place
	return a.sink.Commit(database.Commit{At: at.String(), ID: uint64(at.place)})
}

// prepare puts an XA transaction aside until it is decided.
func (a *assembler) prepare(ctx context.Context, e binlog.Event) error {
	id, onePhase, err := e.Prepared()
	if err != nil {
		return err
	}
	if !onePhase {
		a.prepared[id], a.preparedSize = a.current, a.preparedSize+a.current.size
		a.current = transaction{}
	}
	return a.finish(ctx)
}

func (a *assembler) decide(ctx context.Context, id string, commit bool) error {
	t, known := a.prepared[id]
	delete(a.prepared, id)
	a.preparedSize -= t.size
	if commit {
		a.current.held = t.held
		a.current.resets.add(t.resets...)
		if !known { // it was prepared before the log was first read
			a.current.resets.add(a.watched.all...)
		}
	}
	return a.finish(ctx)
}
