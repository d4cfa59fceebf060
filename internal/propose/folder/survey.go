package folder

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/propose"
	"github.com/bulkhead/bulkhead/internal/propose/names"
	"github.com/bulkhead/bulkhead/internal/propose/profile"
	"github.com/bulkhead/bulkhead/internal/source"
	"github.com/bulkhead/bulkhead/internal/source/files/record"
)

// survey declares the table's columns, and reads them as text into their profiles.
func (t *table) survey(ctx context.Context) error {
	s := surveyor{table: t, late: map[string][]string{}}
	stated, err := t.statedTypes(ctx)
	if err != nil {
		return err
	}
	t.declare(stated)
	if err := t.read(ctx, nil, s); err != nil {
		return err
	}
	// A key of JSON may first appear after the rows that gave the header.
	again := false
	for i := range t.layout.Files {
		f := &t.layout.Files[i]
		for _, name := range s.late[f.Path] {
			if !slices.Contains(f.Header, name) {
				f.Header, again = append(f.Header, name), true
			}
		}
	}
	if !again {
		return nil
	}
	t.declare(stated)
	return t.read(ctx, nil, s)
}

// declare gives the table a column of text for each that a path or a header names.
func (t *table) declare(stated map[string]catalog.Type) {
	t.columns, t.Columns, t.Comments, t.rows = nil, nil, nil, 0
	taken, seen := names.Set{}, map[string]bool{}
	add := func(c *column) { t.columns, t.Columns = append(t.columns, c), append(t.Columns, c.Column) }
	for _, name := range t.layout.PathColumns {
		seen[record.Key(name)] = true
		add(&column{Column: &propose.Column{Name: taken.Take(name), Comments: []string{"from the path"}}})
	}
	h := t.headers()
	for _, name := range h.all {
		id := h.identity(name)
		if seen[id] {
			continue
		}
		if seen[id] = true; h.repeated[name] {
			t.Comments = append(t.Comments, fmt.Sprintf("The column %s is left out, as a file has it twice.", record.Quote(name)))
			continue
		}
		c := &column{header: name, Column: &propose.Column{Name: taken.Take(cmp.Or(names.Tidy(name), "column"))}}
		if key := record.Key(name); h.exact[key] || record.Key(c.Name) != key {
			c.From = []string{name}
		}
		if own, ok := stated[id]; ok {
			if c.stated = &own; own.Kind == catalog.Blob {
				c.Type = own
			}
		}
		if lacking := h.lacking(id); len(lacking) > 0 {
			c.Optional, c.Comments = true, []string{"not in " + propose.Some(lacking)}
		}
		add(c)
	}
}

// headers is what the files of a table call their columns.
type headers struct {
	all      []string        // each spelling, in order
	exact    map[string]bool // keys that two columns of one file share, so that only their spelling tells them apart
	repeated map[string]bool // spellings that one file has twice
	paths    []string
	has      []map[string]bool // for each path, by identity
}

func (t *table) headers() headers {
	h := headers{exact: map[string]bool{"": true}, repeated: map[string]bool{}}
	known := map[string]bool{}
	for _, f := range t.layout.Files {
		keys, spellings := map[string]bool{}, map[string]bool{}
		for _, name := range f.Header {
			key := record.Key(name)
			h.exact[key], h.repeated[name] = h.exact[key] || keys[key], h.repeated[name] || spellings[name]
			if keys[key], spellings[name] = true, true; !known[name] {
				h.all, known[name] = append(h.all, name), true
			}
		}
	}
	for _, f := range t.layout.Files {
		has := map[string]bool{}
		for _, name := range f.Header {
			has[h.identity(name)] = true
		}
		h.paths, h.has = append(h.paths, f.Path), append(h.has, has)
	}
	return h
}

// identity is the same for the spellings of one column.
func (h headers) identity(name string) string {
	if key := record.Key(name); !h.exact[key] {
		return key
	}
	return name
}

func (h headers) lacking(identity string) (paths []string) {
	for i, has := range h.has {
		if !has[identity] {
			paths = append(paths, h.paths[i])
		}
	}
	return paths
}

// surveyor fills the profiles of a table's columns.
type surveyor struct {
	table *table
	late  map[string][]string // undeclared columns, by file
}

func (s surveyor) begin() func() {
	t := s.table
	rows, before := t.rows, make([]profile.Column, len(t.columns))
	for i, c := range t.columns {
		before[i] = c.profile
	}
	return func() {
		t.rows = rows
		for i, c := range t.columns {
			c.profile = before[i]
		}
	}
}

func (s surveyor) rows(file string, b *source.Batch) {
	s.table.rows += b.Len
	for i, c := range s.table.columns {
		v := &b.Columns[i]
		for row := range b.Len {
			if !v.Null[row] {
				c.profile.Add(b.At(v.Spans[row]), file, b.Lines[row])
			}
		}
	}
}

// end passes over a failure, which the second reading meets again and reports.
func (s surveyor) end(file string, receipt source.Receipt, _ error) {
	s.late[file] = slices.DeleteFunc(receipt.Ignored, func(name string) bool { return strings.TrimSpace(name) == "" })
}
