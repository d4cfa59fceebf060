package config

import (
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/suggest"
)

// origin reads where the table's rows come from. It returns an empty draft if the source is not known.
func (r *reader) origin(t *tableDraft) *sourceDraft {
	source, ok := r.sources.find(r, r.require(t.fields, "source", "source: drop"), "the configuration")
	if !ok {
		source = &sourceDraft{Source: &catalog.Source{}}
	}
	t.Source = source.Source
	switch {
	case source.databases && !source.folders:
		r.databaseTable(t, source)
	case source.databases && t.fields.get("from") == nil && source.Folder == "":
		t.From = t.Name
		r.supplyTenant(t, source)
	case source.folders || t.fields.get("from") != nil:
		r.files(t, source)
	}
	return source
}

// files reads which files a table has in its source's folders.
func (r *reader) files(t *tableDraft, source *sourceDraft) {
	from := r.require(t.fields, "from", `from: "{institution}/student.csv"`)
	pattern, placeholders, ok := r.pattern(from)
	t.From = pattern
	for _, name := range placeholders {
		if source.databases && name != source.TenantColumn {
			r.errorf(from.at, "from has a placeholder for %s, which the databases of source %s cannot fill; write * in its place", quote(name), quote(source.Name))
		}
		if !r.supply(t, name, from, "from has a placeholder for") {
			ok = false
		}
	}
	if !ok {
		return
	}
	if name := source.TenantColumn; name != "" && len(source.Tenants) > 0 && !slices.Contains(placeholders, name) {
		if source.Folder != "" {
			r.errorf(from.at, "source %s tells its tenants apart by %s, so from must hold {%s}; add it, or read this table from a source without tenants",
				quote(source.Name), quote(name), clip(name))
			return
		}
		if source.folders && !r.supplyTenant(t, source) {
			return
		}
	}
	if source.documents || t.Settings.Over(source.Settings).Format == catalog.FormatDocument {
		r.documentColumns(t)
	}
}

// supplyTenant marks the column that the names of the source's tenants fill, if it has any.
func (r *reader) supplyTenant(t *tableDraft, source *sourceDraft) bool {
	return source.TenantColumn == "" ||
		r.supply(t, source.TenantColumn, t.fields.get("source"), "source "+quote(source.Name)+" supplies the tenant column")
}

// supply marks a column whose value comes from where a file lies.
func (r *reader) supply(t *tableDraft, name string, by *node, claim string) bool {
	c := t.columns.byName[name]
	if c == nil {
		if t.columns.unsure || r.full() {
			return false
		}
		remedy := suggest.Tail(name, t.columns.names)
		if remedy == "" {
			remedy = "; add it to columns"
		}
		r.errorf(by.at, "%s %s, which %s does not declare%s", claim, quote(name), t.title(), remedy)
		return false
	}
	c.FromPath = true
	for _, key := range []string{"from", "expr"} {
		if n := c.fields.get(key); n.usable() {
			r.errorf(n.at, "column %s gets its value from the file's path or the tenant's name, so it cannot have %s; remove it", quote(name), key)
		}
	}
	return true
}

var documentFields = []string{"path", "text", "modified_at"}

func (r *reader) documentColumns(t *tableDraft) {
	isField := func(name string) bool { return slices.Contains(documentFields, strings.ToLower(name)) }
	for _, c := range t.columns.all {
		names := c.From
		if c.fields.get("from") == nil {
			names = []string{c.Name}
		}
		if c.FromPath || c.fields.get("expr") != nil || len(names) == 0 || slices.ContainsFunc(names, isField) {
			continue
		}
		r.errorf(c.At, "a document has path, text and modified_at, but no %s; take the column from one of them, or compute it with expr", quote(names[0]))
	}
}

func (r *reader) changes(t *tableDraft, source *sourceDraft) {
	n := t.fields.get("changes")
	switch {
	case n == nil:
		t.Changes = catalog.Snapshot
	case n.kind == mapping:
		t.Changes = catalog.ByCursor
		r.cursor(t, n)
	case strings.EqualFold(n.text, string(catalog.ByCursor)):
		r.errorf(n.at, "a cursor needs its column; write it like changes: {cursor: updated_at}")
	default:
		t.Changes = catalog.Changes(r.choice(n, string(catalog.Snapshot), string(catalog.Append), string(catalog.Log)))
	}
	switch name := quote(source.Name); {
	case t.Changes == catalog.Append && source.databases:
		r.errorf(n.at, "append is for files, and source %s has a database; use snapshot, log or a cursor", name)
	case (t.Changes == catalog.Log || t.Changes == catalog.ByCursor) && source.folders:
		r.errorf(n.at, "a %s is for databases, and source %s has files; use snapshot or append", t.Changes, name)
	case t.Changes == catalog.Log && source.sqlite:
		r.errorf(n.at, "source %s has a SQLite database, which keeps no log of changes; use snapshot or a cursor", name)
	}
	t.DeletedWhen = r.expression(t.fields.get("deleted_when"))
	switch {
	case t.DeletedWhen.SQL == "", t.Changes == "":
	case source.databases:
		r.errorf(t.DeletedWhen.At, "deleted_when is for files with changes: append; remove it, and leave such rows out in a table with sql")
	case t.Changes != catalog.Append:
		r.errorf(t.DeletedWhen.At, "deleted_when needs changes: append; add that, or remove it, since a row that is gone from a snapshot is deleted anyway")
	case len(t.Key) == 0 && !t.keyUnsure:
		r.errorf(t.DeletedWhen.At, "deleted_when needs a key to tell which row is deleted; give the table one")
	}
}
