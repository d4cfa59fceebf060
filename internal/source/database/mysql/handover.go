package mysql

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/bulkhead/bulkhead/internal/source/database"
)

// placedSnapshot sees the transactions up to a place, and no others.
type placedSnapshot struct {
	snapshot
	place place
}

func (s placedSnapshot) Sees(commit database.Commit) bool { return place(commit.ID) <= s.place }

var errUnsettled = database.Transient(errors.New("the server has logged transactions that it does not finish committing"))

func (l *changeLog) Snapshot(ctx context.Context, exact bool) (database.LogSnapshot, error) {
	if err := l.isolate(ctx); err != nil {
		return nil, err
	}
	floor, err := l.end(ctx)
	if err != nil {
		return nil, err
	}
	s := placedSnapshot{snapshot: snapshot{l.conn}}
	if l.mariadb {
		s.place, err = l.beginTold(ctx, floor, exact)
	} else {
		s.place, err = l.beginDeduced(ctx, floor, exact)
	}
	if err != nil {
		_ = s.Close() // the first error says more
		return nil, err
	}
	return s, nil
}

// beginTold begins a snapshot on MariaDB, which tells its place.
func (l *changeLog) beginTold(ctx context.Context, floor position, exact bool) (place, error) {
	guard := &xaGuard{conn: l.conn, read: floor}
	for before, wait := floor, newPatience(); ; {
		pending, err := guard.pending(ctx)
		if err == nil {
			err = l.begin(ctx)
		}
		if err != nil {
			return 0, err
		}
		told, err := l.told(ctx)
		sure := told >= floor.place
		if sure && exact {
			sure, err = guard.clear(ctx, before.place, pending, told)
		}
		if sure || err != nil {
			return told, err
		}
		if !wait.more(ctx) {
			return 0, errUnsettled
		}
		if before, err = l.end(ctx); err != nil {
			return 0, err
		}
	}
}

// told gives the place of MariaDB's open snapshot, or 0. The answer passes
// through a buffer that all sessions share, so it is believed only if it is repeated.
func (l *changeLog) told(ctx context.Context) (place, error) {
	var answer place
	for i := range 3 {
		status, err := l.pairs(ctx, "show session status like 'binlog_snapshot_%'")
		if err != nil {
			return 0, err
		}
		p, err := locate(status["Binlog_snapshot_file"], status["Binlog_snapshot_position"])
		if err != nil || i > 0 && p.place != answer {
			return 0, err
		}
		answer = p.place
	}
	return answer, nil
}

// beginDeduced begins a snapshot on MySQL, which tells its place only to one who stops all writes.
//
// Transactions commit in the binlog's order, a moment after they are logged, so a snapshot sees
// the binlog up to some place. It sees nothing that is logged after it began. It sees all that was logged
// before, less as many transactions as were still committing. Of the few that lie between, the
// rows themselves tell: the place is the one at which the binlog and the snapshot agree on them.
func (l *changeLog) beginDeduced(ctx context.Context, floor position, exact bool) (place, error) {
	settled := false // all up to floor is known to be committed
	for wait := newPatience(); ; {
		before, committing, after, err := l.bracket(ctx)
		if err != nil {
			return 0, err
		}
		w := &window{}
		if after > floor.place {
			if _, err := l.replay(ctx, floor, after, l.followed, w); err != nil {
				return 0, err
			}
		}
		failure := errUnsettled
		if seen := w.count(before) - committing; seen >= 0 || settled {
			if settled = true; seen > 0 {
				floor.place = w.drop(seen)
			}
			found, doubtful, err := w.find(ctx, l.conn, floor.place)
			if err != nil || doubtful == nil || !exact {
				return found, err
			}
			failure = l.neverAtRest(doubtful)
		}
		if !wait.more(ctx) {
			return 0, failure
		}
	}
}

// bracket begins a snapshot. It gives the binlog's end before and after
// that, and at least how many transactions up to the first had yet to commit.
func (l *changeLog) bracket(ctx context.Context) (before place, committing int, after place, err error) {
	first, err := l.end(ctx)
	if err != nil {
		return 0, 0, 0, err
	}
	// A transaction owns a GTID, or is counted as anonymous, from before it is logged until after it is committed.
	owned, err := l.value(ctx, "select @@global.gtid_owned")
	if err != nil {
		return 0, 0, 0, err
	}
	const counter = "Ongoing_anonymous_transaction_count"
	status, err := l.pairs(ctx, "show global status like '"+counter+"'")
	if err != nil {
		return 0, 0, 0, err
	}
	anonymous, err := strconv.Atoi(status[counter])
	if err != nil {
		return 0, 0, 0, fmt.Errorf("the server has no status %s, so a snapshot cannot be matched to its binlog; read it by snapshot or by a cursor", counter)
	}
	if err := l.begin(ctx); err != nil {
		return 0, 0, 0, err
	}
	last, err := l.end(ctx)
	return first.place, anonymous + strings.Count(owned, "#"), last.place, err
}

func (l *changeLog) neverAtRest(table *database.Table) error {
	name := l.nameOf(table)
	if len(table.Identity) > 0 {
		return database.Transient(fmt.Errorf("%s keeps changing in ways that the binlog does not show row by row, so no snapshot could be matched to the binlog", name))
	}
	return fmt.Errorf("%s has no key and is never at rest, so no snapshot could be matched to the binlog; mend it with: "+
		"ALTER TABLE %s ADD COLUMN row_id BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY INVISIBLE", name, name.quoted())
}
