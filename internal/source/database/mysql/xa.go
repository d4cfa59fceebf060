package mysql

import (
	"context"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/source/database/mysql/binlog"
)

// xaGuard covers a gap in what MariaDB tells: a snapshot's place counts an
// XA COMMIT once it is logged, which is a moment before its rows can be seen.
type xaGuard struct {
	*conn
	read position // the binlog has been searched up to here
	// deciding has the place of each XA COMMIT that may not have ended. It is 0 for a
	// transaction that was prepared at the outset, whose commit may lie before the search.
	deciding map[string]place
	outset   time.Time
}

// xaCommitTime is how long a prepared transaction must stay so, to be taken for one that nobody is committing.
const xaCommitTime = time.Second

// pending gives the ids of the XA transactions that are prepared or being committed.
func (g *xaGuard) pending(ctx context.Context) (map[string]bool, error) {
	rows, err := g.query(ctx, "xa recover")
	ids := map[string]bool{}
	for _, row := range rows {
		format, _ := strconv.Atoi(row[0])
		split, _ := strconv.Atoi(row[1])
		both := []byte(row[3])
		split = min(split, len(both))
		ids[binlog.XAID(format, both[:split], both[split:])] = true
	}
	if g.deciding == nil {
		g.deciding, g.outset = map[string]place{}, time.Now()
		for id := range ids {
			g.deciding[id] = 0
		}
	}
	return ids, err
}

// clear reports whether every XA COMMIT up to a snapshot's place had ended when it began.
// The binlog ended at before, and then these were pending, and then the snapshot began.
func (g *xaGuard) clear(ctx context.Context, before place, pending map[string]bool, told place) (bool, error) {
	status, err := g.pairs(ctx, "show global status like 'Com_xa_commit'")
	if err != nil || status["Com_xa_commit"] == "0" {
		return true, err
	}
	if err := g.search(ctx, told); err != nil {
		return false, err
	}
	maps.DeleteFunc(g.deciding, func(id string, at place) bool {
		return at <= before && !pending[id] || at == 0 && time.Since(g.outset) > xaCommitTime
	})
	return len(g.deciding) == 0, nil
}

func (g *xaGuard) search(ctx context.Context, upTo place) error {
	if g.read.place >= upTo {
		return nil
	}
	s, err := g.openStream(ctx, g.read.stem, g.read.place)
	if err != nil {
		return err
	}
	defer s.close()
	for s.at.place < upTo {
		e, err := s.next(ctx)
		if err != nil {
			return err
		}
		switch e.Type {
		case binlog.XAPrepare: // its id is in use again, so the commit before has ended
			id, _, err := e.Prepared()
			if err != nil {
				return s.blame(err)
			}
			delete(g.deciding, id)
		case binlog.Query, binlog.CompressedQuery:
			_, text, err := e.Statement()
			if err != nil {
				return s.blame(err)
			}
			if id, ok := strings.CutPrefix(string(text), "XA COMMIT "); ok {
				g.deciding[id] = s.at.place
			}
		}
	}
	g.read.place = upTo
	return nil
}
