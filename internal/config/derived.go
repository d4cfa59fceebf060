package config

import (
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/catalog"
)

// derived reads a table that has sql in place of a source. Package lineage judges the SQL itself.
func (r *reader) derived(t *tableDraft) {
	const because = "the table's rows come from its sql"
	t.SQL, t.Changes = r.expression(t.fields.get("sql")), catalog.Snapshot
	r.refuseKeys(t.fields, slices.Concat([]string{"source", "from", "changes", "deleted_when"}, settingKeys), because)
	for _, c := range t.columns.all {
		r.refuseKeys(c.fields, []string{"from", "expr", "format", "optional"}, because)
	}
	if t.Measure.SQL != "" {
		r.errorf(t.Measure.At, "measure has no meaning here, as %s; move it to the tables that it reads", because)
	}
}

// history checks that a table's history can be kept, and that its names are free.
func (r *reader) history(t *tableDraft) {
	if !t.History {
		return
	}
	if len(t.Key) == 0 && !t.keyUnsure {
		r.errorf(t.fields.get("history").at, "history needs a key to tell which row a version belongs to; give the table one")
	}
	for _, c := range t.Columns {
		if slices.Contains(catalog.HistoryColumns, strings.ToLower(c.Name)) {
			r.errorf(c.At, "the history of %s has a column %s of its own; rename this one", t.title(), strings.ToLower(c.Name))
		}
	}
}

func (r *reader) refuseHistoryNames() {
	owners := map[string]*tableDraft{}
	for _, t := range r.tables.all {
		if t.History {
			owners[strings.ToLower(t.HistoryName())] = t
		}
	}
	for _, t := range r.tables.all {
		if owner := owners[strings.ToLower(t.Name)]; owner != nil {
			r.errorf(t.At, "%s is the name of the history of %s; rename one of the tables", quote(t.Name), owner.title())
		}
	}
}
