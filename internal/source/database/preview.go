package database

import (
	"context"
	"slices"

	"github.com/bulkhead/bulkhead/internal/source/database/inbox"
)

// preview marks as Told the tables that a load would, so that a dry run judges
// their deletes alike. Where it cannot find out, the deletes count.
func (p *pass) preview(ctx context.Context, conn Conn) {
	logger, ok := conn.(Logger)
	box, err := inbox.Look(p.folder())
	if !ok || err != nil {
		return
	}
	f := &follower{box: box}
	var jobs []*job
	for _, j := range p.jobs {
		if j.err == nil && j.isLogged() && f.told(j) {
			jobs, f.tables = append(jobs, j), append(f.tables, j.table)
		}
	}
	if len(jobs) == 0 {
		return
	}
	if f.log, err = logger.Log(ctx); err != nil {
		return
	}
	defer f.close()
	var untold untoldTables
	holds, err := f.log.Preview(ctx, f.position(), f.tables, &untold)
	for _, j := range jobs {
		j.unit.Told = err == nil && holds && !slices.Contains(untold, j.table)
	}
}

// untoldTables is a Sink that keeps no rows.
type untoldTables []*Table

func (u *untoldTables) Change(change *Change) error {
	if change.Untold && !slices.Contains(*u, change.Table) {
		*u = append(*u, change.Table)
	}
	return nil
}

func (*untoldTables) Commit(Commit) error { return nil }
