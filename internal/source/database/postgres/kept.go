package postgres

import (
	"context"
	"fmt"

	"github.com/jackc/pglogrepl"

	"github.com/bulkhead/bulkhead/internal/source/database"
)

// stream is a replication connection that has been read up to the end of a commit. To go on with
// it saves the server a new process, and decoding again all that came since the slot's restart point.
type stream struct {
	*session
	// relations has the last description of each leaf. The server sends one only when it may have changed.
	relations map[uint32]*pglogrepl.RelationMessage
}

// progress is where a connection's last drain ended, and what it followed.
type progress struct {
	position database.Position
	versions string
}

func versionsOf(tables []*database.Table) string {
	return list(tables, " ", func(t *database.Table) string { return t.Version })
}

func (c *conn) Idle() bool { return !c.pg.IsClosed() && c.pg.TxStatus() == 'I' }

func (c *conn) Ping(ctx context.Context) error { return c.exec(ctx, "select 1") }

func (c *conn) Close() error {
	c.kept.Clear()
	return c.session.Close()
}

// resume gives the kept stream if it is wanted, and else a connection that has yet to start one.
func (l *changeLog) resume(ctx context.Context, wanted bool) (_ *stream, started bool, _ error) {
	if wanted {
		if kept, ok := l.conn.kept.Take(); ok {
			return kept, true, nil
		}
	}
	sender, err := l.sender(ctx)
	return &stream{sender, map[uint32]*pglogrepl.RelationMessage{}}, false, err
}

// confirmKept acknowledges on the kept stream, and reports whether the server has taken that.
func (l *changeLog) confirmKept(ctx context.Context, position database.Position, at pglogrepl.LSN) (bool, error) {
	if l.conn.drained.position != position || !l.conn.Idle() {
		return false, nil
	}
	kept, ok := l.conn.kept.Take()
	if !ok {
		return false, nil
	}
	err := pglogrepl.SendStandbyStatusUpdate(ctx, kept.pg, pglogrepl.StandbyStatusUpdate{WALWritePosition: at})
	l.conn.kept.Put(kept, kept.options.Timeout)
	if err != nil {
		return false, ctx.Err()
	}
	return l.conn.await(ctx, senderGrace, fmt.Sprintf("confirmed_flush_lsn >= '%s' from pg_replication_slots where slot_name = %s", at, literal(l.slot)))
}
