package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/bulkhead/bulkhead/internal/source/database"
)

// visibility says which committed transactions a snapshot sees. A place in the log
// cannot say that: commits become visible in another order than they are logged in.
type visibility struct {
	next uint32 // no transaction from this one on is seen
	open map[uint32]bool
}

// visible gives the visibility of the open snapshot, or else of this moment.
func (s *session) visible(ctx context.Context) (visibility, error) {
	text, err := s.value(ctx, "select pg_current_snapshot()")
	if err != nil {
		return visibility{}, err
	}
	v := visibility{open: map[uint32]bool{}}
	// The text is oldest:next:open,open. The log has only the low 32 bits of each.
	for i, field := range strings.FieldsFunc(text, func(r rune) bool { return r == ':' || r == ',' }) {
		id, err := strconv.ParseUint(field, 10, 64)
		switch {
		case err != nil:
			return v, fmt.Errorf("the server's snapshot cannot be read: %w", err)
		case i == 1:
			v.next = uint32(id)
		case i > 1:
			v.open[uint32(id)] = true
		}
	}
	return v, nil
}

// sees compares ids on a circle, as they wrap around.
func (v visibility) sees(id uint32) bool { return int32(id-v.next) < 0 && !v.open[id] }

type logSnapshot struct {
	database.Snapshot
	visibility
}

func (s logSnapshot) Sees(commit database.Commit) bool { return s.sees(uint32(commit.ID)) }

// Snapshot need not wait for transactions that were drained: Drain passes on only those that snapshots see.
func (l *changeLog) Snapshot(ctx context.Context, exact bool) (database.LogSnapshot, error) {
	if exact {
		if err := l.settle(ctx); err != nil {
			return nil, err
		}
	}
	snapshot, err := l.conn.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	visible, err := l.conn.visible(ctx)
	if err != nil {
		return nil, errors.Join(err, snapshot.Close())
	}
	return logSnapshot{snapshot, visible}, nil
}

// transactionLocks has a row for each open transaction, until just after new snapshots see it.
const transactionLocks = "from pg_locks where locktype = 'transactionid' and mode = 'ExclusiveLock' and "

// awaitEnd waits for transactions to end. It works inside a snapshot too.
func (s *session) awaitEnd(ctx context.Context, ids ...uint32) error {
	chosen := "transactionid = any('{" + list(ids, ",", number) + "}'::xid[])"
	ended, err := s.await(ctx, s.patience(), "not exists (select "+transactionLocks+chosen+")")
	if ended || err != nil {
		return err
	}
	return s.stillOpen(ctx, chosen)
}

// stillOpen is the error for having waited too long. It names the oldest of the chosen transactions.
func (s *session) stillOpen(ctx context.Context, chosen string) error {
	who, err := s.value(ctx, "select coalesce('process ' || pid, 'a prepared one') "+transactionLocks+chosen+" order by age(transactionid) desc limit 1")
	if err != nil {
		return err
	}
	return database.Transient(fmt.Errorf("the log cannot be read until a transaction at the server ends (%s); "+
		"load again when it has, or raise the source's timeout", cmp.Or(who, "it just has")))
}
