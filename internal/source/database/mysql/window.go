package mysql

import (
	"context"
	"slices"

	"github.com/bulkhead/bulkhead/internal/source/database"
	"github.com/bulkhead/bulkhead/internal/source/database/spool"
)

// windowRows bounds the changes that are compared with a snapshot.
const windowRows = 4000

// window is a sink for the transactions that were logged about when a snapshot began.
type window struct {
	commits []windowCommit
	pending windowCommit
	rows    int
}

type windowCommit struct {
	end    place
	steps  []step
	opaque tableSet // tables that it changed in a way that no look at their rows would tell
}

// step takes the row with some key from one line to another. The empty line is no row.
type step struct {
	table         *database.Table
	key           []string
	before, after string
}

func (w *window) Change(change *database.Change) error {
	if w.rows++; change.Op == database.Reset || len(change.Table.Identity) == 0 || w.rows > windowRows {
		w.pending.opaque.add(change.Table)
		return nil
	}
	if change.Old != nil {
		key, line := keyAndLine(change.Table, cellsOf(change.Old))
		w.pending.steps = append(w.pending.steps, step{table: change.Table, key: key, before: line})
	}
	if change.New != nil {
		key, line := keyAndLine(change.Table, cellsOf(change.New))
		w.pending.steps = append(w.pending.steps, step{table: change.Table, key: key, after: line})
	}
	return nil
}

func (w *window) Commit(commit database.Commit) error {
	w.pending.end = place(commit.ID)
	w.commits, w.pending = append(w.commits, w.pending), windowCommit{}
	return nil
}

func cellsOf(values []database.Value) [][]byte {
	cells := make([][]byte, len(values))
	for i, value := range values {
		cells[i] = value.Text
	}
	return cells
}

func keyAndLine(table *database.Table, cells [][]byte) (key []string, line string) {
	for _, name := range table.Identity {
		key = append(key, string(cells[columnIndex(table.Columns, name)]))
	}
	return key, string(spool.AppendRow(nil, cells))
}

// count gives the number of transactions up to a place.
func (w *window) count(upTo place) int {
	if n := slices.IndexFunc(w.commits, func(c windowCommit) bool { return c.end > upTo }); n >= 0 {
		return n
	}
	return len(w.commits)
}

// drop forgets the first n transactions, and gives the place after them.
func (w *window) drop(n int) place {
	end := w.commits[n-1].end
	w.commits = w.commits[n:]
	return end
}

// rowID names a row of any table.
type rowID struct {
	table *database.Table
	key   string
}

func idOf(table *database.Table, key []string) rowID {
	id := rowID{table: table}
	for _, part := range key {
		id.key += quoteText(part) + ","
	}
	return id
}

// find gives the place of the open snapshot, in a window that begins at start. If several places
// fit, the followed tables are the same at all of them, or else doubtful is one that may not be.
func (w *window) find(ctx context.Context, c *conn, start place) (found place, doubtful *database.Table, err error) {
	actual, err := w.look(ctx, c)
	if err != nil {
		return 0, nil, err
	}
	// differing has the rows that are not in the snapshot as they were at the place in hand.
	differing, met := map[rowID]bool{}, map[rowID]bool{}
	set := func(id rowID, line string) {
		if delete(differing, id); actual[id] != line {
			differing[id] = true
		}
	}
	for _, commit := range w.commits {
		for _, s := range commit.steps {
			if id := idOf(s.table, s.key); !met[id] {
				met[id] = true
				set(id, s.before)
			}
		}
	}
	if len(differing) == 0 {
		found = start
	}
	var passed *database.Table // a table changed opaquely since the first place that fits
	for _, commit := range w.commits {
		for _, s := range commit.steps {
			set(idOf(s.table, s.key), s.after)
		}
		if found != 0 && len(commit.opaque) > 0 {
			passed = commit.opaque[0]
		}
		if len(differing) == 0 && found == 0 {
			found = commit.end
		} else if len(differing) == 0 && passed != nil {
			return found, passed, nil
		}
	}
	if found == 0 {
		for id := range differing {
			return start, id.table, nil
		}
	}
	return found, nil, nil
}

// look reads from the snapshot the rows that the window changes. It first
// drops the steps of each table that has any opaque change, or cannot be read.
func (w *window) look(ctx context.Context, c *conn) (map[rowID]string, error) {
	var opaque tableSet
	keys := map[*database.Table][][]string{}
	for _, commit := range w.commits {
		opaque.add(commit.opaque...)
		for _, s := range commit.steps {
			keys[s.table] = append(keys[s.table], s.key)
		}
	}
	actual := map[rowID]string{}
	for table, chosen := range keys {
		if slices.Contains(opaque, table) {
			continue
		}
		err := c.read(ctx, database.Rows{Table: table, Keys: chosen}, table.Columns, func(cells [][]byte) error {
			key, line := keyAndLine(table, cells)
			actual[idOf(table, key)] = line
			return nil
		})
		if database.IsTransient(err) {
			return nil, err
		} else if err != nil {
			opaque.add(table)
		}
	}
	for i := range w.commits {
		commit := &w.commits[i]
		commit.steps = slices.DeleteFunc(commit.steps, func(s step) bool {
			unusable := slices.Contains(opaque, s.table)
			if unusable {
				commit.opaque.add(s.table)
			}
			return unusable
		})
	}
	return actual, nil
}
