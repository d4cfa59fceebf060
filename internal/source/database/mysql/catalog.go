package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/source"
	"github.com/bulkhead/bulkhead/internal/source/database"
)

// listed is a row of information_schema.tables.
type listed struct {
	tableName
	kind, engine string
}

func (c *conn) list(ctx context.Context, schema, condition string) ([]listed, error) {
	rows, err := c.query(ctx, "select table_schema, table_name, table_type, engine from information_schema.tables where table_schema = "+
		quoteText(schema)+" and "+condition)
	tables := make([]listed, len(rows))
	for i, row := range rows {
		tables[i] = listed{tableName{row[0], row[1]}, row[2], row[3]}
	}
	slices.SortFunc(tables, func(a, b listed) int { return strings.Compare(a.name, b.name) })
	return tables, err
}

func (c *conn) Tables(ctx context.Context) ([]*database.Table, error) {
	found, err := c.list(ctx, c.schema, "table_type in ('BASE TABLE', 'SYSTEM VERSIONED')")
	if err != nil {
		return nil, err
	}
	known := definitions{}
	tables := make([]*database.Table, len(found))
	for i, entry := range found {
		if tables[i], err = c.describe(ctx, entry, known); err != nil {
			return nil, err
		}
	}
	return tables, nil
}

func (c *conn) Describe(ctx context.Context, name string) (*database.Table, error) {
	readings := []tableName{{c.schema, name}}
	ts := tokenize(name)
	if parsed, next := ts.table(0, c.schema); next == len(ts) && parsed != readings[0] {
		readings = append(readings, parsed)
	} else if schema, rest, ok := strings.Cut(name, "."); ok {
		readings = append(readings, tableName{schema, rest})
	}
	if strings.ContainsFunc(name, func(r rune) bool { return r > 0xffff }) {
		readings = nil // no name can have such a character, and the server refuses to look for one
	}
	for _, condition := range []string{"table_name = %s", "lower(table_name) = lower(%s)"} {
		for _, reading := range readings {
			found, err := c.list(ctx, reading.schema, fmt.Sprintf(condition, quoteText(reading.name)))
			if err != nil {
				return nil, err
			}
			if len(found) == 1 && strings.EqualFold(found[0].name, reading.name) {
				return c.describe(ctx, found[0], definitions{})
			}
		}
	}
	return nil, fmt.Errorf("%w, or none that %s may read: %s", database.ErrNoTable, c.account, name)
}

func (n tableName) condition() string {
	return "table_schema = " + quoteText(n.schema) + " and table_name = " + quoteText(n.name)
}

func (c *conn) describe(ctx context.Context, entry listed, known definitions) (*database.Table, error) {
	t := &database.Table{Schema: c.shortSchema(entry.schema), Name: entry.name}
	var err error
	if t.Columns, err = c.columns(ctx, entry.tableName); err != nil {
		return nil, err
	}
	if strings.HasSuffix(entry.kind, "VIEW") {
		t.NoLog = &source.Finding{Message: fmt.Sprintf("%s is a view, and the binlog has only tables; read it by snapshot or by a cursor", entry.tableName)}
		return t, nil
	}
	if err := c.addKeys(ctx, t); err != nil {
		return nil, err
	}
	own, err := c.definition(ctx, entry.tableName, known)
	if err != nil {
		return nil, err
	}
	for _, key := range own.foreignKeys {
		t.ForeignKeys = append(t.ForeignKeys, database.ForeignKey{
			Name: key.name, Columns: key.columns,
			ParentSchema: c.shortSchema(key.parent.schema), Parent: key.parent.name, ParentColumns: key.parentColumns,
		})
	}
	for i, column := range t.Columns {
		if column.Type.Kind == catalog.Text && slices.Contains(own.jsonColumns, column.Name) {
			t.Columns[i].Type.Kind = catalog.JSON
		}
	}
	if t.NoLog = unloggable(entry, t.Columns); t.NoLog == nil {
		t.NoLog, err = c.outOfSight(ctx, entry.tableName, known)
	}
	return t, err
}

func (c *conn) columns(ctx context.Context, table tableName) ([]database.Column, error) {
	rows, err := c.query(ctx, "select column_name, column_type, character_set_name, is_nullable from information_schema.columns where "+
		table.condition()+" order by ordinal_position")
	columns := make([]database.Column, len(rows))
	for i, row := range rows {
		native := nativeOf(row[1], row[2])
		parsed := parseType(native)
		columns[i] = database.Column{Name: row[0], Native: native, Type: parsed.best(), NotNull: row[3] == "NO"}
	}
	return columns, err
}

func (c *conn) addKeys(ctx context.Context, t *database.Table) error {
	rows, err := c.query(ctx, "select index_name, column_name from information_schema.statistics where "+
		c.nameOf(t).condition()+" and non_unique = 0 order by index_name, seq_in_index")
	if err != nil {
		return err
	}
	for len(rows) > 0 {
		index := rows[0][0]
		var columns []string
		plain, notNull := true, true
		for ; len(rows) > 0 && rows[0][0] == index; rows = rows[1:] {
			i := columnIndex(t.Columns, rows[0][1])
			if i >= 0 {
				columns, notNull = append(columns, t.Columns[i].Name), notNull && t.Columns[i].NotNull
			} else if !strings.EqualFold(rows[0][1], "row_end") { // MariaDB adds that to each key of a versioned table
				plain = false
			}
		}
		switch {
		case plain && index == "PRIMARY":
			t.Key, t.Identity = columns, columns
		case plain:
			t.Uniques = append(t.Uniques, columns)
			if notNull && t.Identity == nil {
				t.Identity = columns
			}
		}
	}
	return nil
}

func columnIndex(columns []database.Column, name string) int {
	return slices.IndexFunc(columns, func(c database.Column) bool { return strings.EqualFold(c.Name, name) })
}

// unloggable says why a table's own shape keeps it from being read from the binlog, if it does.
func unloggable(entry listed, columns []database.Column) *source.Finding {
	refuse := func(cause, mend string) *source.Finding {
		finding := &source.Finding{Message: fmt.Sprintf("%s %s; read it by snapshot or by a cursor", entry.tableName, cause)}
		if mend != "" {
			finding.Message += ", or alter it"
			finding.Mend = "ALTER TABLE " + entry.quoted() + " " + mend + ";"
		}
		return finding
	}
	if entry.kind == "SYSTEM VERSIONED" {
		return refuse("is system-versioned, so the binlog mixes its history with its rows", "")
	}
	if entry.engine != "InnoDB" {
		return refuse("uses the "+entry.engine+" engine, of which no snapshot can be matched to the binlog without stopping writes", "ENGINE=InnoDB")
	}
	for _, column := range columns {
		if parseType(column.Native).family == unknownFamily {
			return refuse(fmt.Sprintf("has the column %s, whose type %s cannot be read from the binlog", column.Name, column.Native), "")
		}
		if strings.Contains(column.Native, "/* mariadb-5.3 */") {
			return refuse(fmt.Sprintf("keeps the column %s in an old format, which the binlog does not describe", column.Name), "FORCE")
		}
	}
	return nil
}
