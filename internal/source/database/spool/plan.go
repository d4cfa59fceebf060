package spool

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/source/files/compute"
	"github.com/bulkhead/bulkhead/internal/source/files/record"
	"github.com/bulkhead/bulkhead/internal/suggest"
)

// Plan is what a declared table needs of any database's table.
type Plan struct {
	table   *catalog.Table
	program compute.Program
	inputs  map[*catalog.Column][]int // of each computed column, as places in the program's Inputs
}

// NewPlan checks a table's expressions, and returns a mistake as a *catalog.Error.
func NewPlan(ctx context.Context, table *catalog.Table) (*Plan, error) {
	p := &Plan{table: table, inputs: map[*catalog.Column][]int{}}
	for _, c := range table.Columns {
		if !isComputed(c) {
			continue
		}
		var err error
		e := compute.Expression{Expression: c.Expr, Setting: "expr", Blob: c.Type.Kind == catalog.Blob}
		if p.inputs[c], err = p.program.Add(ctx, e); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func isComputed(c *catalog.Column) bool { return !c.FromPath && c.Expr.SQL != "" }

// Column is a column of a database's table.
type Column struct {
	Name string
	Kind catalog.Kind // Text if its values are as somebody spelled them
	Bits bool         // its values are binary digits
}

// Bind finds the declared columns among a database's. It fails if one is missing.
func (p *Plan) Bind(columns []Column, settings catalog.Settings, tenant string) (*Layout, error) {
	l := &Layout{plan: p, columns: columns, tenant: tenant, nulls: settings.Nulls}
	l.fields = make([]int, len(p.table.Columns))
	for i, c := range p.table.Columns {
		var err error
		switch {
		case c.FromPath:
			l.fields[i] = tenantField
		case isComputed(c):
		case len(c.From) > 0:
			l.fields[i], err = l.find(c.From, c.Optional, "")
		default:
			l.fields[i], err = l.find([]string{c.Name}, c.Optional, "")
		}
		if err != nil {
			return nil, err
		}
	}
	if err := l.bindInputs(); err != nil {
		return nil, err
	}
	if len(l.Uses) == 0 && len(columns) > 0 {
		l.use(0) // a line has at least one cell
	}
	return l, l.makeTypers(settings)
}

// bindInputs finds what each name in an expression stands for: a declared column, or else one of the database's.
func (l *Layout) bindInputs() (err error) {
	declared := l.plan.table.Columns
	l.inputs = make([]int, len(l.plan.program.Inputs))
	for _, c := range declared {
		for _, input := range l.plan.inputs[c] {
			name := l.plan.program.Inputs[input]
			i := slices.IndexFunc(declared, func(d *catalog.Column) bool { return !isComputed(d) && strings.EqualFold(d.Name, name) })
			if i >= 0 {
				l.inputs[input] = l.fields[i]
			} else if l.inputs[input], err = l.find([]string{name}, c.Optional, ", which the expr of "+c.Name+" uses,"); err != nil {
				return err
			}
		}
	}
	return nil
}

// find returns the field of the column that has one of the names.
func (l *Layout) find(names []string, optional bool, usedBy string) (int, error) {
	all := make([]string, len(l.columns))
	for i, c := range l.columns {
		all[i] = c.Name
	}
	switch found := Match(names, all); {
	case len(found) == 1:
		return l.use(found[0]), nil
	case len(found) > 1:
		return 0, fmt.Errorf("the columns %q and %q both stand for %q; pick one by its exact name with from", all[found[0]], all[found[1]], names[0])
	case optional:
		return missingField, nil
	}
	hint := ""
	if near, ok := suggest.Near(names[0], all); ok {
		hint = fmt.Sprintf(" (is it %q?)", near)
	}
	return 0, fmt.Errorf("the column %q%s is missing%s; the table has %s; add it, give its name there with from, or declare it optional",
		names[0], usedBy, hint, record.Listed(all))
}

// Match returns the places of the columns that have one of the names exactly.
// If none has, it disregards case, spaces, hyphens and underscores.
func Match(names, columns []string) (places []int) {
	for i, column := range columns {
		if slices.Contains(names, column) {
			places = append(places, i)
		}
	}
	if places != nil {
		return places
	}
	for i, column := range columns {
		key := record.Key(column)
		if key != "" && slices.ContainsFunc(names, func(name string) bool { return record.Key(name) == key }) {
			places = append(places, i)
		}
	}
	return places
}
