package folder

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/xuri/excelize/v2"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/propose"
	"github.com/bulkhead/bulkhead/internal/propose/layout"
	"github.com/bulkhead/bulkhead/internal/propose/names"
	"github.com/bulkhead/bulkhead/internal/source/files"
)

// sheets are the headers of a workbook's sheets, by name.
type sheets map[string][]string

// sheetsOf gives the visible sheets that hold a table, of a workbook that has several. A cover or a page of notes holds none.
func sheetsOf(ctx context.Context, path string) sheets {
	book, err := excelize.OpenFile(path)
	if err != nil {
		return nil // as when it is gzipped; the reader's own choice of a sheet stands
	}
	defer book.Close()
	all := book.GetSheetList()
	if len(all) < 2 {
		return nil
	}
	found := sheets{}
	for _, name := range all {
		if visible, _ := book.GetSheetVisible(name); visible {
			if header, err := files.Columns(ctx, path, catalog.Settings{Sheet: name}); err == nil && len(header) > 1 {
				found[name] = header
			}
		}
	}
	return found
}

// widest is the header that stands for the workbook when files are sorted into tables.
func (s sheets) widest() (header []string) {
	for _, name := range slices.Sorted(maps.Keys(s)) {
		if len(s[name]) > len(header) {
			header = s[name]
		}
	}
	return header
}

// splitSheets makes a table of each sheet that all of a table's workbooks have, if there are several such.
func splitSheets(tables []*table, books map[string]sheets) (split []*table, warnings []string) {
	taken := names.Set{}
	for _, t := range tables {
		taken.Take(t.Name)
	}
	for _, t := range tables {
		common := slices.Sorted(maps.Keys(books[t.layout.Files[0].Path]))
		var fuller []string
		for _, f := range t.layout.Files {
			common = slices.DeleteFunc(common, func(name string) bool { return books[f.Path][name] == nil })
		}
		for _, f := range t.layout.Files {
			if len(books[f.Path]) > max(1, len(common)) {
				fuller = append(fuller, f.Path)
			}
		}
		if len(fuller) > 0 {
			warnings = append(warnings, fmt.Sprintf("some sheets of %s are left out, as the other workbooks that match %s lack them", propose.Some(fuller), t.From))
		}
		if len(common) < 2 {
			split = append(split, t)
			continue
		}
		for _, name := range common {
			proposed, l := *t.Table, t.layout
			proposed.Name, proposed.Sheet, l.Files = taken.Take(sheetWishes(t.Name, name)...), name, nil
			for _, f := range t.layout.Files {
				l.Files = append(l.Files, layout.File{Path: f.Path, Header: slices.Clone(books[f.Path][name])})
			}
			split = append(split, &table{Table: &proposed, layout: l, source: t.source, pattern: t.pattern})
		}
	}
	return split, warnings
}

func sheetWishes(book, sheet string) []string {
	own := names.Tidy(sheet)
	if own == "" {
		return []string{book}
	}
	return []string{own, book + "_" + own}
}
