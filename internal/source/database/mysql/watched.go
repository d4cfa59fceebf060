package mysql

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/source/database"
	"github.com/bulkhead/bulkhead/internal/source/database/mysql/binlog"
)

// watched has the tables whose events matter: those that are followed, and those whose changes cascade to them.
type watched struct {
	all       tableSet
	interests []*interest
	foldCase  bool
	mapped    map[uint64]*mappedTable
}

// interest says why a table's events matter.
type interest struct {
	name     tableName
	readers  []*reader
	onDelete tableSet // what a delete here changes unseen
	onUpdate []updateCascade
	affected tableSet // all of these
}

// updateCascade says that a change to a column changes a table unseen.
type updateCascade struct {
	column int // -1 for any
	table  *database.Table
}

// reader turns stored rows into a followed table's values.
type reader struct {
	table   *database.Table
	columns []storedColumn
}

// mappedTable is a table as the binlog describes it at some place.
type mappedTable struct {
	*interest // nil if there is none
	columns   []binlog.Column
	event     []byte
}

func (l *changeLog) watchTables(ctx context.Context, tables []*database.Table) (*watched, error) {
	w := &watched{all: tables, foldCase: l.foldCase, mapped: map[uint64]*mappedTable{}}
	known, columns := definitions{}, map[tableName][]database.Column{}
	for _, table := range tables {
		r := &reader{table: table}
		for _, column := range table.Columns {
			r.columns = append(r.columns, l.storedColumn(column))
		}
		own := w.add(l.nameOf(table), table)
		own.readers = append(own.readers, r)
		causes, err := l.causes(ctx, own.name, known)
		if err != nil {
			return nil, err
		}
		for _, cause := range causes {
			parent := w.add(cause.table, table)
			if cause.column == "" {
				parent.onDelete.add(table)
				if known[cause.table].versioned {
					parent.onUpdate = append(parent.onUpdate, updateCascade{-1, table})
				}
				continue
			}
			if columns[cause.table] == nil {
				if columns[cause.table], err = l.columns(ctx, cause.table); err != nil {
					return nil, err
				}
			}
			parent.onUpdate = append(parent.onUpdate, updateCascade{columnIndex(columns[cause.table], cause.column), table})
		}
	}
	return w, nil
}

func (w *watched) add(name tableName, affected *database.Table) *interest {
	in := w.find(name)
	if in == nil {
		in = &interest{name: name}
		w.interests = append(w.interests, in)
	}
	in.affected.add(affected)
	return in
}

func (w *watched) find(name tableName) *interest {
	for _, in := range w.interests {
		if in.name == name || w.foldCase && in.name.resembles(name) {
			return in
		}
	}
	return nil
}

func (n tableName) resembles(other tableName) bool {
	return strings.EqualFold(n.name, other.name) && strings.EqualFold(n.schema, other.schema)
}

// remember reads a TableMapping, which every statement repeats.
func (w *watched) remember(e binlog.Event) error {
	if m := w.mapped[e.TableID()]; m != nil && bytes.Equal(m.event, e.Body) {
		return nil
	}
	m, err := e.TableMap()
	w.mapped[e.TableID()] = &mappedTable{w.find(tableName{m.Schema, m.Name}), m.Columns, slices.Clone(e.Body)}
	return err
}

// tidy is called between transactions. A busy server never runs out of new numbers for its tables.
func (w *watched) tidy() {
	const most = 4096
	if len(w.mapped) > most {
		clear(w.mapped)
	}
}
