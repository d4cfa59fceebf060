package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/source"
)

// cause is a change that foreign keys carry on to another table. InnoDB
// does that below the binlog, which shows the cause and nothing of the effect.
type cause struct {
	table  tableName
	column string // whose update it is; empty for a delete
}

// causes finds all that can change a table's rows by way of foreign keys, however many lie between.
func (c *conn) causes(ctx context.Context, table tableName, known definitions) ([]cause, error) {
	own, err := c.definition(ctx, table, known)
	if err != nil {
		return nil, err
	}
	var found []cause
	add := func(key foreignKey, deletes, updates bool) {
		var more []cause
		if deletes {
			more = append(more, cause{table: key.parent})
		}
		for _, column := range key.parentColumns {
			if updates {
				more = append(more, cause{key.parent, column})
			}
		}
		found = append(found, slices.DeleteFunc(more, func(m cause) bool { return slices.Contains(found, m) })...)
	}
	for _, key := range own.foreignKeys {
		add(key, key.onDelete != noAction, key.onUpdate != noAction)
	}
	for i := 0; i < len(found); i++ {
		effect := found[i]
		between, err := c.definition(ctx, effect.table, known)
		if err != nil {
			return nil, err
		}
		for _, key := range between.foreignKeys {
			if effect.column == "" {
				add(key, key.onDelete == cascade, false)
			} else if slices.ContainsFunc(key.columns, func(name string) bool { return strings.EqualFold(name, effect.column) }) {
				add(key, key.onDelete == overwrite, key.onUpdate != noAction)
			}
		}
	}
	return found, nil
}

// outOfSight refuses a table if the user cannot see, or the binlog leaves out, anything that may change it.
func (c *conn) outOfSight(ctx context.Context, table tableName, known definitions) (*source.Finding, error) {
	causes, err := c.causes(ctx, table, known)
	if err != nil {
		return nil, err
	}
	for _, cause := range append([]cause{{table: table}}, causes...) {
		if known[cause.table].hidden {
			return &source.Finding{
				Message: fmt.Sprintf("%s may not see the definition of %s, so cannot tell which foreign keys change %s without a trace in the binlog",
					c.account, cause.table, table),
				Mend: fmt.Sprintf("GRANT SELECT ON %s TO %s;", cause.table.quoted(), c.account),
			}, nil
		}
		if cause.table.schema != c.schema {
			if finding, err := c.filtered(ctx, cause.table.schema); finding != nil || err != nil {
				return finding, err
			}
		}
	}
	return nil, nil
}
