// Package schema proposes a configuration for a database, from its catalog. It reads no rows.
package schema

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/propose"
	"github.com/bulkhead/bulkhead/internal/propose/names"
	"github.com/bulkhead/bulkhead/internal/source/database"
	"github.com/bulkhead/bulkhead/internal/source/providers"
)

// table is a proposed table, with the database's description of it.
type table struct {
	*propose.Table
	described *database.Table
	columns   map[string]*propose.Column // by their names in the database
	key       []string                   // as the database names its columns
}

type place struct{ schema, name string }

// Propose describes a database's tables as those of the source. Tenant is a table or a column to fragment by, or empty.
func Propose(ctx context.Context, url catalog.Secret, source *propose.Source, tenant string) (*propose.Proposal, error) {
	const patience = 30 * time.Second
	driver, err := providers.Driver(url)
	if err != nil {
		return nil, err
	}
	conn, err := driver(ctx, database.Options{URL: url, Timeout: patience, Name: "bulkhead_init"})
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return describe(ctx, conn, source, tenant)
}

func describe(ctx context.Context, conn database.Conn, source *propose.Source, tenant string) (*propose.Proposal, error) {
	described, err := conn.Tables(ctx)
	if err != nil {
		return nil, err
	}
	described = slices.DeleteFunc(described, func(d *database.Table) bool { return len(d.Columns) == 0 })
	if len(described) == 0 {
		return nil, errors.New("the database has no table that this user can see; check the database's name in the URL, and the user's privileges")
	}
	p := &propose.Proposal{
		Comments: []string{"Proposed by bulkhead init, from the database's catalog. Remove the tables and columns that the warehouse should not have. " +
			"Each load reads every table whole; to read only what changed, take the # off one of a table's changes lines."},
		Sources: []*propose.Source{source},
	}
	_, hasLog := conn.(database.Logger)
	tables, referred := map[place]*table{}, referredColumns(described)
	for i, name := range tableNames(described) {
		d := described[i]
		t := &table{Table: &propose.Table{Name: name, Source: source.Name}, described: d}
		if t.From, err = spell(ctx, conn, d); errors.Is(err, database.ErrNoTable) {
			p.Warnings = append(p.Warnings, fmt.Sprintf("the table %q is left out, as from cannot spell its name; read it through a view", d.Name))
			continue
		} else if err != nil {
			return nil, err
		}
		t.declare()
		t.chooseKey(referred[place{d.Schema, d.Name}])
		t.suggestChanges(hasLog)
		tables[place{d.Schema, d.Name}], p.Tables = t, append(p.Tables, t.Table)
	}
	for _, d := range described {
		if t := tables[place{d.Schema, d.Name}]; t != nil {
			p.Warnings = append(p.Warnings, t.refer(tables)...)
		}
	}
	if tenant != "" {
		return p, p.Divide(tenant)
	}
	return p, nil
}

// tableNames keeps each table's own name. Where schemas share one, only the usual schema's table does.
func tableNames(described []*database.Table) []string {
	schemas := map[string]int{}
	for _, d := range described {
		schemas[strings.ToLower(d.Name)]++
	}
	chosen, taken := make([]string, len(described)), names.Set{}
	for i, d := range described {
		if d.Schema == "" || d.Schema == "public" || schemas[strings.ToLower(d.Name)] == 1 {
			chosen[i] = taken.Take(usable(d.Name))
		}
	}
	for i, d := range described {
		if chosen[i] == "" {
			chosen[i] = taken.Take(usable(d.Schema + "_" + d.Name))
		}
	}
	return chosen
}

// usable changes only what the configuration does not allow in a name.
func usable(name string) string {
	name = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return '_'
		}
		return r
	}, name)
	return cmp.Or(strings.TrimRight(strings.TrimSpace(name), catalog.ReservedSuffix+" "), "unnamed")
}

var plainName = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)

// spell gives the text of from. Each kind of database quotes in its own way, so an unusual name is tried out.
func spell(ctx context.Context, conn database.Conn, d *database.Table) (string, error) {
	for _, quote := range []string{"", `"`, "`"} {
		var parts []string
		plain := true
		for _, part := range []string{d.Schema, d.Name} {
			switch {
			case plainName.MatchString(part):
				parts = append(parts, part)
			case part != "":
				parts, plain = append(parts, quote+strings.ReplaceAll(part, quote, quote+quote)+quote), false
			}
		}
		from := strings.Join(parts, ".")
		if plain {
			return from, nil
		}
		found, err := conn.Describe(ctx, from)
		if err == nil && found.Schema == d.Schema && found.Name == d.Name {
			return from, nil
		}
		if database.IsTransient(err) || ctx.Err() != nil {
			return "", cmp.Or(ctx.Err(), err)
		}
	}
	return "", database.ErrNoTable
}

var ordinaryText = regexp.MustCompile(`(?i)char|text|clob|^$`)

func (t *table) declare() {
	taken := names.Set{}
	t.columns = map[string]*propose.Column{}
	for _, d := range t.described.Columns {
		c := &propose.Column{Name: taken.Take(usable(d.Name)), Type: d.Type, NotNull: d.NotNull}
		if c.Name != d.Name {
			c.From = []string{d.Name}
		}
		if d.Type.Kind == catalog.Text && !ordinaryText.MatchString(d.Native) {
			c.Comments = append(c.Comments, d.Native+" in the database")
		}
		if names.Has(d.Name, "password", "passwd", "secret") {
			c.Comments = append(c.Comments, "remove it if readers should not see it")
		}
		t.columns[d.Name], t.Columns = c, append(t.Columns, c)
	}
}

// suggestChanges offers the log where it can be read, and a cursor where a column's name says that it would serve.
func (t *table) suggestChanges(hasLog bool) {
	d := t.described
	t.Changes.Log = hasLog && d.NoLog == nil && !slices.ContainsFunc(d.Columns, func(c database.Column) bool { return c.Unlogged })
	for _, c := range d.Columns {
		isTime := c.Type.Kind == catalog.Timestamp || c.Type.Kind == catalog.TimestampTZ
		if isTime && t.Key.Holds() && names.Has(c.Name, "update", "updated", "modified", "changed", "lastupdate", "lastmodified") {
			t.Changes.Cursor = c.Name
			return
		}
	}
}
