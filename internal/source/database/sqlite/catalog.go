package sqlite

import (
	"context"
	"database/sql"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/source/database"
	"github.com/bulkhead/bulkhead/internal/suggest"
)

// entry is a table or a view.
type entry struct{ name, kind string }

func (c *conn) entries(ctx context.Context) (all []entry, err error) {
	const query = `SELECT name, type FROM pragma_table_list WHERE schema = 'main' AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY name`
	var e entry
	err = c.each(ctx, query, nil, []any{&e.name, &e.kind}, func() error {
		all = append(all, e)
		return nil
	})
	return all, err
}

func (c *conn) Tables(ctx context.Context) (tables []*database.Table, err error) {
	entries, err := c.entries(ctx)
	for _, e := range entries {
		if e.kind != "table" {
			continue
		}
		table, err := c.describe(ctx, e)
		if err != nil {
			return nil, err
		}
		tables = append(tables, table)
	}
	return tables, err
}

func (c *conn) Describe(ctx context.Context, name string) (*database.Table, error) {
	entries, err := c.entries(ctx)
	if err != nil {
		return nil, err
	}
	bare := strings.TrimPrefix(name, "main.")
	for _, spelling := range []string{name, bare, strings.ReplaceAll(strings.Trim(bare, "\"`[]"), `""`, `"`)} {
		if i := slices.IndexFunc(entries, func(e entry) bool { return strings.EqualFold(e.name, spelling) }); i >= 0 {
			return c.describe(ctx, entries[i])
		}
	}
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = e.name
	}
	return nil, fmt.Errorf("%w as %q; create it, or correct from%s", database.ErrNoTable, name, suggest.Tail(name, names))
}

func (c *conn) describe(ctx context.Context, e entry) (*database.Table, error) {
	c.views[e.name] = e.kind != "table"
	// A file that is put in the place of another may hold any rows.
	t := &database.Table{Name: e.name, Version: strconv.FormatUint(c.file.inode, 10)}
	column := database.Column{Untyped: true}
	var inKey bool
	const query = `SELECT name, type, "notnull", pk > 0 FROM pragma_table_xinfo(?) WHERE hidden <> 1 ORDER BY cid`
	err := c.each(ctx, query, []any{e.name}, []any{&column.Name, &column.Native, &column.NotNull, &inKey}, func() error {
		column.Type, column.NotNull = typeOf(column.Native), column.NotNull || inKey
		t.Columns = append(t.Columns, column)
		return nil
	})
	if err == nil {
		t.Key, err = c.key(ctx, e.name)
	}
	if err == nil {
		err = c.uniques(ctx, t)
	}
	if err == nil {
		err = c.foreignKeys(ctx, t)
	}
	t.Identity = t.Key
	return t, err
}

func (c *conn) key(ctx context.Context, table string) (key []string, err error) {
	var name string
	err = c.each(ctx, "SELECT name FROM pragma_table_info(?) WHERE pk > 0 ORDER BY pk", []any{table}, []any{&name}, func() error {
		key = append(key, name)
		return nil
	})
	return key, err
}

func (c *conn) uniques(ctx context.Context, t *database.Table) error {
	const query = `SELECT i.seqno, i.name FROM pragma_index_list(?) l, pragma_index_info(l.name) i
		WHERE l."unique" AND NOT l.partial AND l.origin <> 'pk' AND NOT EXISTS (SELECT 1 FROM pragma_index_info(l.name) WHERE name IS NULL)
		ORDER BY l.name, i.seqno`
	var place int
	var name string
	return c.each(ctx, query, []any{t.Name}, []any{&place, &name}, func() error {
		if place == 0 {
			t.Uniques = append(t.Uniques, nil)
		}
		t.Uniques[len(t.Uniques)-1] = append(t.Uniques[len(t.Uniques)-1], name)
		return nil
	})
}

// foreignKeys spells names as their own tables do. A key that names no columns of its parent means the primary key.
func (c *conn) foreignKeys(ctx context.Context, t *database.Table) error {
	const query = `SELECT f.seq, s.name, f."from",
			(SELECT p.name FROM pragma_table_info(s.name) p WHERE coalesce(p.name = f."to" COLLATE NOCASE, p.pk = f.seq + 1))
		FROM pragma_foreign_key_list(?) f JOIN sqlite_schema s ON s.type = 'table' AND s.name = f."table" COLLATE NOCASE
		ORDER BY f.id DESC, f.seq`
	var place int
	var parent, from string
	var to sql.NullString
	err := c.each(ctx, query, []any{t.Name}, []any{&place, &parent, &from, &to}, func() error {
		if place == 0 {
			t.ForeignKeys = append(t.ForeignKeys, database.ForeignKey{Parent: parent})
		}
		f := &t.ForeignKeys[len(t.ForeignKeys)-1]
		f.Columns, f.ParentColumns = append(f.Columns, from), append(f.ParentColumns, to.String)
		return nil
	})
	t.ForeignKeys = slices.DeleteFunc(t.ForeignKeys, func(f database.ForeignKey) bool { return slices.Contains(f.ParentColumns, "") })
	return err
}

var (
	decimal = regexp.MustCompile(`^(?:DECIMAL|NUMERIC) *\( *(\d+) *(?:, *(\d+) *)?\)$`)
	// kinds goes by words in a type's name, as SQLite does. The first that is found counts.
	kinds = []struct {
		word string
		kind catalog.Kind
	}{
		{"BOOL", catalog.Boolean}, {"POINT", catalog.Text}, {"INTERVAL", catalog.Text}, {"INT", catalog.Bigint},
		{"CHAR", catalog.Text}, {"CLOB", catalog.Text}, {"TEXT", catalog.Text}, {"BLOB", catalog.Blob},
		{"REAL", catalog.Double}, {"FLOA", catalog.Double}, {"DOUB", catalog.Double}, {"NUM", catalog.Double}, {"DEC", catalog.Double},
		{"TIMESTAMPTZ", catalog.TimestampTZ}, {"TIMESTAMP WITH TIME ZONE", catalog.TimestampTZ},
		{"TIMESTAMP", catalog.Timestamp}, {"DATETIME", catalog.Timestamp}, {"DATE", catalog.Date}, {"TIME", catalog.Time},
		{"UUID", catalog.UUID}, {"JSON", catalog.JSON},
	}
)

// typeOf is what a column's type suggests. SQLite lets any column hold any value.
func typeOf(native string) catalog.Type {
	native = strings.ToUpper(native)
	if m := decimal.FindStringSubmatch(native); m != nil {
		precision, _ := strconv.Atoi(m[1])
		if scale, _ := strconv.Atoi(m[2]); precision >= max(1, scale) && precision <= catalog.MaxPrecision {
			return catalog.Type{Kind: catalog.Decimal, Precision: uint8(precision), Scale: uint8(scale)}
		}
	}
	for _, k := range kinds {
		if strings.Contains(native, k.word) {
			return catalog.Type{Kind: k.kind}
		}
	}
	return catalog.Type{Kind: catalog.Text}
}

// holdsText reports whether SQLite turns the numbers that are stored in a column into text.
func holdsText(c database.Column) bool {
	native := strings.ToUpper(c.Native)
	return !strings.Contains(native, "INT") && (strings.Contains(native, "CHAR") || strings.Contains(native, "CLOB") || strings.Contains(native, "TEXT"))
}
