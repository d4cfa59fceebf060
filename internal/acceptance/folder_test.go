package acceptance

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/acceptance/model"
)

// modelConfiguration writes the model's tables as a configuration.
func modelConfiguration(tables []*model.Table, s model.Settings) string {
	text := fmt.Sprintf("together: %t\ntables:\n", s.Together)
	for _, t := range tables {
		entries := append(shape(t), rules(t)...)
		text += fmt.Sprintf("  %s:\n    %s\n    threshold: %s\n", t.Name, strings.Join(entries, "\n    "), s.Threshold)
	}
	return text
}

func list(items []string) string { return "[" + strings.Join(items, ", ") + "]" }

func mapping(items []string) string { return "{" + strings.Join(items, ", ") + "}" }

func conditions(all []model.Condition) string {
	var items []string
	for _, c := range all {
		items = append(items, fmt.Sprintf("%s: %s between %d and %d", c.Name, c.Column, c.Low, c.High))
	}
	return mapping(items)
}

func shape(t *model.Table) []string {
	from := t.Name + "-*.csv"
	if t.PerTenant {
		from = "{org}/" + from
	}
	var columns []string
	for _, c := range t.Columns {
		switch {
		case c == model.Org:
			columns = append(columns, c+": text")
		case slices.Contains(t.NotNull, c):
			columns = append(columns, c+": integer not null")
		default:
			columns = append(columns, c+": integer")
		}
	}
	entries := []string{"source: drop", fmt.Sprintf("from: %q", from), "columns: " + mapping(columns)}
	if t.Append {
		entries = append(entries, "changes: append", "deleted_when: op = 'D'")
	}
	switch {
	case t.By != nil:
		entries = append(entries, "fragment: {by: "+list(t.By)+"}")
	case t.Cases != nil:
		entries = append(entries, "fragment: {cases: "+conditions(t.Cases)+"}")
	case t.Via != "":
		entries = append(entries, "fragment: {via: "+t.Via+"}")
	}
	return entries
}

func rules(t *model.Table) (entries []string) {
	var references, warn []string
	for _, r := range t.References {
		references = append(references, fmt.Sprintf("%s: {columns: %s, table: %s}", r.Name, list(r.Columns), r.Table))
		if r.Warn {
			warn = append(warn, `"reference:`+r.Name+`"`)
		}
	}
	for _, c := range t.Checks {
		if c.Warn {
			warn = append(warn, `"check:`+c.Name+`"`)
		}
	}
	add := func(items int, entry string) {
		if items > 0 {
			entries = append(entries, entry)
		}
	}
	add(len(t.Key), "key: "+list(t.Key))
	add(len(t.Unique), "unique: ["+list(t.Unique)+"]")
	add(len(references), "references: "+mapping(references))
	add(len(t.Checks), "checks: "+conditions(t.Checks))
	add(len(warn), "warn: "+list(warn))
	return entries
}

// folder delivers a model's source to a project as CSV files.
type folder struct {
	*project
	sent    map[string][]string
	journal []string
}

// deliver writes the files that have changed, and removes those that are gone.
func (f *folder) deliver(tables []*model.Table, source model.Source) {
	files := map[string][]string{}
	for _, t := range tables {
		for path, file := range source[t.Name] {
			files[path] = csvLines(t, file)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(f.sent)) {
		if _, ok := files[path]; !ok {
			f.must(os.Remove(f.path(path)))
			f.note("rm %s", path)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if before, ok := f.sent[path]; !ok || !slices.Equal(before, files[path]) {
			f.write(path, files[path]...)
			f.note("write %s %s", path, strings.Join(files[path], " "))
		}
	}
	f.sent = files
}

func (f *folder) note(format string, args ...any) {
	f.journal = append(f.journal, fmt.Sprintf(format, args...))
}

// csvLines spells a file. A broken one has no bytes, or lacks its columns.
func csvLines(t *model.Table, f *model.File) []string {
	if f.Broken {
		return []string{"some,other", "1,2"}[:len(f.Lines)%2*2]
	}
	columns := slices.DeleteFunc(slices.Clone(t.Columns), func(c string) bool { return t.PerTenant && c == model.Org })
	lines := []string{strings.Join(columns, ",") + ",op"}
	for _, line := range f.Lines {
		text := strings.Join(line.Cells.Pick(columns), ",")
		switch {
		case line.Garbled:
			text += ",I,too,wide"
		case line.Delete:
			text += ",D"
		default:
			text += ",I"
		}
		lines = append(lines, text)
	}
	return lines
}
