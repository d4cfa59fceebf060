package files

import (
	"context"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/source/files/compute"
	"github.com/bulkhead/bulkhead/internal/source/files/record"
)

// plan says which of a block's fields each column comes from. The file's own
// fields come first, and then one for the result of each expression.
type plan struct {
	fields  *record.Fields
	width   int   // fields in a block
	columns []int // each column's field; -1 for a path column
	deleted int   // the field of deleted_when, or -1

	program *compute.Program // nil without expressions
	uses    [][]int          // for each expression, its places in inputs
	inputs  []input          // of the program
}

// input is a name that an expression uses: a field, or else a path column.
type input struct {
	field int
	path  string
}

func newPlan(ctx context.Context, table *catalog.Table) (*plan, error) {
	p := &plan{columns: slices.Repeat([]int{-1}, len(table.Columns)), deleted: -1}
	var fields []record.Field
	for i, c := range table.Columns {
		if !c.FromPath && c.Expr.SQL == "" {
			p.columns[i] = len(fields)
			fields = append(fields, fieldOf(c))
		}
	}
	var program compute.Program
	use := func(e compute.Expression, like record.Field) error {
		inputs, err := program.Add(ctx, e)
		p.uses = append(p.uses, inputs)
		for _, i := range inputs {
			if i == len(p.inputs) {
				p.inputs = append(p.inputs, p.resolve(table, program.Inputs[i], like, &fields))
			}
			if f := p.inputs[i].field; f >= 0 && fields[f].UsedBy != "" {
				fields[f].Optional = fields[f].Optional && like.Optional
				fields[f].Sparse = fields[f].Sparse && like.Sparse
			}
		}
		return err
	}
	var results []*int
	for i, c := range table.Columns {
		if !c.FromPath && c.Expr.SQL != "" {
			results = append(results, &p.columns[i])
			e := compute.Expression{Expression: c.Expr, Setting: "expr", Blob: c.Type.Kind == catalog.Blob}
			if err := use(e, record.Field{Optional: c.Optional, UsedBy: "the expr of " + c.Name}); err != nil {
				return nil, err
			}
		}
	}
	if table.DeletedWhen.SQL != "" {
		results = append(results, &p.deleted)
		e := compute.Expression{Expression: table.DeletedWhen, Setting: "deleted_when", Condition: true}
		if err := use(e, record.Field{Sparse: true, UsedBy: "deleted_when"}); err != nil {
			return nil, err
		}
	}
	for i, result := range results {
		*result, p.program = len(fields)+i, &program
	}
	p.fields, p.width = record.NewFields(fields), len(fields)+len(results)
	return p, nil
}

func fieldOf(c *catalog.Column) record.Field {
	if len(c.From) > 0 {
		return record.Field{Names: c.From, Exact: true, Optional: c.Optional, Type: c.Type, Format: c.Format}
	}
	return record.Field{Names: []string{c.Name}, Optional: c.Optional, Type: c.Type, Format: c.Format}
}

// resolve finds what a name in an expression stands for. A column of the file
// that is not declared becomes a new field, like the one given.
func (p *plan) resolve(table *catalog.Table, name string, like record.Field, fields *[]record.Field) input {
	for i, c := range table.Columns {
		switch {
		case !strings.EqualFold(c.Name, name):
		case c.FromPath:
			return input{field: -1, path: c.Name}
		case c.Expr.SQL == "":
			return input{field: p.columns[i]}
		}
	}
	like.Names = []string{name}
	*fields = append(*fields, like)
	return input{field: len(*fields) - 1}
}
