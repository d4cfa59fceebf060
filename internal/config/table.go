package config

import (
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/suggest"
)

var tableKeys = keys{
	of: "a table",
	known: slices.Concat([]string{
		"source", "from", "changes", "deleted_when", "columns", "key", "unique", "references", "checks", "warn",
		"fragment", "threshold", "thresholds", "max_threshold", "max_deletes", "decline", "weight", "refresh",
	}, settingKeys),
	meant: map[string]string{
		"primary_key": "key", "foreign_keys": "references", "fields": "columns", "path": "from", "file": "from",
		"files": "from", "tenant": "fragment", "separator": "delimiter",
	},
	unsupported: []string{"sql", "hidden", "history"},
}

var defaultMaxDeletes, _ = catalog.ParseLimit("25%")

// tableDraft is a table with what the rules of all tables need to know of it.
type tableDraft struct {
	*catalog.Table
	fields    fields
	columns   scope[*columnDraft]
	keyUnsure bool // its key has a mistake
}

// title names the table in a message.
func (t *tableDraft) title() string { return "table " + quote(t.Name) }

// table reads all that depends on no other table.
func (r *reader) table(e entry) *tableDraft {
	f := r.fields(e.value, tableKeys)
	f.at = e.key.at
	t := &tableDraft{fields: f, Table: &catalog.Table{
		Name:     e.key.text,
		Settings: r.settings(f),
		Weight:   r.number(f.get("weight"), 1),
		At:       e.key.at,
	}}
	r.columns(t)
	r.key(t)
	r.origin(t)
	r.changes(t)
	r.limits(t)
	r.refresh(f.get("refresh"))
	return t
}

func (r *reader) columns(t *tableDraft) {
	t.columns = declare(r, r.require(t.fields, "columns", "columns: {id: integer, name: text}"), "column", r.column)
	decline := r.share(t.fields.get("decline"))
	for _, c := range t.columns.all {
		if c.Decline == nil {
			c.Decline = decline
		}
		t.Columns = append(t.Columns, c.Column)
	}
	if len(t.Columns) > catalog.MaxColumns {
		r.errorf(t.Columns[catalog.MaxColumns].At, "%s has %d columns, and the limit is %d; declare only those you need, or split it",
			t.title(), len(t.Columns), catalog.MaxColumns)
	}
}

func (r *reader) key(t *tableDraft) {
	n := t.fields.get("key")
	t.Key = r.columnList(t, n)
	t.keyUnsure = t.Key == nil && (n != nil || t.fields.unsure)
	for _, c := range t.Key {
		c.NotNull = true
	}
}

// columnList reads a list of the table's columns. It returns nil if there is a mistake in it.
func (r *reader) columnList(t *tableDraft, n *node) []*catalog.Column {
	items, ok := r.items(n)
	if ok && len(items) == 0 {
		r.errorf(n.at, "%s lists no column; name at least one, or remove it", subject(n))
	}
	if ok && n.kind == scalar && strings.Contains(n.text, ",") && t.columns.byName[n.text] == nil {
		r.errorf(n.at, "several columns need brackets; write them like [a, b]")
		return nil
	}
	var columns []*catalog.Column
	seen := map[*columnDraft]bool{}
	for _, item := range items {
		c, found := t.columns.find(r, item, t.title())
		if found && seen[c] {
			r.errorf(item.at, "%s is listed twice; keep one", quote(c.Name))
		} else if found {
			columns, seen[c] = append(columns, c.Column), true
		}
	}
	if len(columns) < len(items) {
		return nil
	}
	return columns
}

// origin reads where the table's rows come from.
func (r *reader) origin(t *tableDraft) {
	source, hasSource := r.sources.find(r, r.require(t.fields, "source", "source: drop"), "the configuration")
	from := r.require(t.fields, "from", `from: "{institution}/student.csv"`)
	pattern, placeholders, ok := r.pattern(from)
	t.From = pattern
	for _, name := range placeholders {
		if !r.supply(t, name, from, "from has a placeholder for") {
			ok = false
		}
	}
	if !hasSource {
		return
	}
	t.Source = source.Source
	if !ok {
		return
	}
	if name := source.TenantColumn; name != "" && len(source.Tenants) > 0 && !slices.Contains(placeholders, name) {
		if source.Folder != "" {
			r.errorf(from.at, "source %s tells its tenants apart by %s, so from must hold {%s}; add it, or read this table from a source without tenants",
				quote(source.Name), quote(name), clip(name))
			return
		}
		if source.tenantFolders && !r.supply(t, name, t.fields.get("source"), "source "+quote(source.Name)+" supplies the tenant column") {
			return
		}
	}
	if source.tenantDocuments || t.Settings.Over(source.Settings).Format == catalog.FormatDocument {
		r.documentColumns(t)
	}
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
			r.errorf(n.at, "column %s gets its value from the file's path, so it cannot have %s; remove it", quote(name), key)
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

func (r *reader) changes(t *tableDraft) {
	t.Changes = catalog.Snapshot
	switch n := t.fields.get("changes"); {
	case n == nil:
	case n.kind == mapping && slices.ContainsFunc(n.entries, func(e entry) bool { return e.key.text == "cursor" }):
		r.unsupported(n.at, "changes by cursor")
		return
	case strings.EqualFold(n.text, "log"):
		r.unsupported(n.at, "changes: log")
		return
	default:
		t.Changes = catalog.Changes(r.choice(n, string(catalog.Snapshot), string(catalog.Append)))
	}
	t.DeletedWhen = r.expression(t.fields.get("deleted_when"))
	switch {
	case t.DeletedWhen.SQL == "":
	case t.Changes == catalog.Snapshot:
		r.errorf(t.DeletedWhen.At, "deleted_when needs changes: append; add that, or remove it, since a row that is gone from a snapshot is deleted anyway")
	case len(t.Key) == 0 && !t.keyUnsure:
		r.errorf(t.DeletedWhen.At, "deleted_when needs a key to tell which row is deleted; give the table one")
	}
}

func (r *reader) limits(t *tableDraft) {
	f := t.fields
	t.Threshold = r.limit(f.get("threshold"), catalog.Limit{})
	t.MaxDeletes = r.limit(f.get("max_deletes"), defaultMaxDeletes)
	if n := f.get("max_threshold"); n != nil {
		t.MaxThreshold = new(r.limit(n, catalog.Limit{}))
	}
	entries, _ := r.entries(f.get("thresholds"))
	t.Thresholds = make(map[string]catalog.Limit, len(entries))
	for _, e := range entries {
		r.name(e.key, "fragment")
		t.Thresholds[e.key.text] = r.limit(e.value, catalog.Limit{})
	}
}
