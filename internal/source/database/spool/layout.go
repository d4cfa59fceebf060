package spool

import (
	"slices"

	"github.com/bulkhead/bulkhead/internal/catalog"
)

// The fields that are no cell of a line.
const (
	missingField = -1 // an optional column that the database lacks
	tenantField  = -2
)

// Layout says how lines become the rows of a declared table. A field is a cell's place in a line.
type Layout struct {
	// Uses has the column of the database that each field holds.
	Uses []int

	plan    *Plan
	columns []Column
	tenant  string
	nulls   nulls
	fields  []int // of each declared column that is not computed
	inputs  []int // the field of each input of the expressions
	typers  []typer

	hasOrigins bool
	identity   []int // fields
}

// Declared is the layout of lines that have a cell for each declared column, in
// order, spelled as a database would. Only a table's types count: none has an expr.
func Declared(table *catalog.Table) *Layout {
	l := &Layout{plan: &Plan{table: table}}
	for i, c := range table.Columns {
		l.Uses, l.fields = append(l.Uses, i), append(l.fields, i)
		l.typers = append(l.typers, newTyper(c.Type, c.Type.Kind, nil))
	}
	return l
}

func (l *Layout) use(column int) (field int) {
	if field = slices.Index(l.Uses, column); field < 0 {
		field, l.Uses = len(l.Uses), append(l.Uses, column)
	}
	return field
}

// Ignored names the database's columns that the table takes nothing from.
func (l *Layout) Ignored() (names []string) {
	for i, c := range l.columns {
		if field := slices.Index(l.Uses, i); field < 0 || l.takers(field) == 0 {
			names = append(names, c.Name)
		}
	}
	return names
}

// takers counts the declared columns and the inputs of expressions that take a field.
func (l *Layout) takers(field int) (n int) {
	for i, c := range l.plan.table.Columns {
		if !isComputed(c) && l.fields[i] == field {
			n++
		}
	}
	if slices.Contains(l.inputs, field) {
		n++
	}
	return n
}

// KeyColumns returns the database's columns that the declared key is made from, and whether it takes them as they are.
func (l *Layout) KeyColumns() (columns []int, direct bool) {
	table := l.plan.table
	direct = true
	for _, c := range table.Key {
		var fields []int
		if isComputed(c) {
			direct = false
			for _, input := range l.plan.inputs[c] {
				fields = append(fields, l.inputs[input])
			}
		} else {
			fields = []int{l.fields[slices.Index(table.Columns, c)]}
		}
		for _, field := range fields {
			if field >= 0 {
				columns = append(columns, l.Uses[field])
			}
		}
	}
	return columns, direct
}

// Identify makes rows carry an origin, from these columns of the database, and
// returns their fields. Without any, a row is known by all its cells.
func (l *Layout) Identify(columns []int) (fields []int) {
	l.hasOrigins = true
	for _, column := range columns {
		l.identity = append(l.identity, l.use(column))
	}
	return l.identity
}

// Origin hashes what identifies a row, given its cells. A null identifies nothing, so then all of them count.
func (l *Layout) Origin(cells [][]byte) int64 {
	var origin Origin
	identified := len(l.identity) > 0
	for _, field := range l.identity {
		origin, identified = origin.With(cells[field], false), identified && cells[field] != nil
	}
	if !identified {
		for _, text := range cells {
			origin = origin.With(text, text == nil)
		}
	}
	return int64(origin)
}

// StoredAs returns a declared column whose stored value can stand for a field's text, or -1.
func (l *Layout) StoredAs(field int) int {
	for i, c := range l.plan.table.Columns {
		if isComputed(c) || l.fields[i] != field {
			continue
		}
		t := &l.typers[i]
		verbatim := t.kind == catalog.Text || t.kind == catalog.JSON || t.kind == catalog.Blob && t.native
		if verbatim || l.takers(field) == 1 && t.parser.Layout == nil && t.hasty {
			return i
		}
	}
	return -1
}
