package staging

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/engine"
	"github.com/bulkhead/bulkhead/internal/report"
)

// Errors gives each the standing errors of the tables that the filter chooses,
// by fragment, file and line. They are told by the rules of the last cycle.
func (s *Store) Errors(ctx context.Context, cat *catalog.Catalog, filter report.ErrorFilter, each func(report.ErrorRow) error) error {
	return s.inSession(ctx, func(se *session) {
		se.exec("begin")
		st := readState(se, unitRecord, fragmentRecord)
		labels := newLabels()
		labels.load(se)
		for _, t := range cat.Tables {
			if filter.Table == "" || filter.Table == t.Name {
				l := errorLister{session: se, name: t.Name, table: st.Table(t.Name), labels: labels, filter: filter}
				l.list(st.Head.Cycle, each)
			}
		}
	})
}

type errorLister struct {
	*session
	name   string
	table  *Table
	labels *labels
	filter report.ErrorFilter

	files   map[int32]string
	against map[int32][]string // the fragments that a file's keyless errors count against
}

// chosen is a condition for the rows to list, or "" if the counts show that there are none.
func (l *errorLister) chosen(v vars) string {
	fragments := fragmentsWhere(l.table, l.labels, func(name string, f *Fragment) bool {
		wanted := l.filter.Fragment == "" || l.filter.Fragment == name
		return wanted && (l.filter.Warnings && f.Image.Warnings > 0 || !l.filter.Warnings && f.Image.Errors+f.Losses.SharedErrors > 0)
	})
	if len(fragments) == 0 {
		return ""
	}
	chosen := "frag$ IN (" + engine.Numbers(fragments) + ")"
	if l.filter.Warnings {
		return chosen
	}
	if f := l.table.Fragments[l.filter.Fragment]; f != nil && f.Losses.SharedErrors > 0 {
		chosen += fmt.Sprintf(" OR frag$ = %d AND unit$ IN (%s) AND NOT (%s)", labelNone, engine.Numbers(f.Losses.SharedUnits), v["has_key"])
	}
	return "(" + chosen + ") AND NOT (" + v["valid"] + ")"
}

func (l *errorLister) list(head int32, each func(report.ErrorRow) error) {
	v := tableVars(l.name, l.table.Rules)
	if v["chosen"] = l.chosen(v); v["chosen"] == "" {
		return
	}
	l.files, l.against = map[int32]string{}, map[int32][]string{}
	for name, u := range l.table.units {
		l.files[u.ID] = name
	}
	var fragments []label
	for _, name := range l.table.FragmentNames() {
		fragments = append(fragments, l.labels.number(name))
		for _, id := range l.table.Fragments[name].Losses.SharedUnits {
			l.against[id] = append(l.against[id], name)
		}
	}
	names := columnNames(l.table.Columns)
	v["head"], v["aliases"] = number(head), aliases(len(names))
	v["texts"] = joinColumns(names, ", ", func(i int, c string) string { return c + "::VARCHAR AS " + alias(i) })
	v["fragment_order"], v["unit_order"] = l.order("frag$", fragments), l.unitOrder(l.table)

	row := storedError{typed: make([]sql.NullString, len(names))}
	into := []any{&row.unit, &row.line, &row.frag, &row.unread, &row.flaws, &row.links, &row.since, &row.spelling}
	for i := range row.typed {
		into = append(into, &row.typed[i])
	}
	l.query("list_errors", []vars{v}, into, func() {
		e, err := l.describe(&row, names)
		if l.fail(err); err == nil && len(e.Rules) > 0 {
			l.fail(each(e))
		}
	})
}
