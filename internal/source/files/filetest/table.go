package filetest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/catalog"
)

// Table defines a table over a folder, from columns like "id integer, fee decimal(7,2)".
// The columns that the pattern fills are its fragment. It panics at a type that it does not know.
func Table(folder, from, columns string) *catalog.Table {
	t := &catalog.Table{Name: "t", Source: &catalog.Source{Name: "drop", Folder: folder}, From: from, Changes: catalog.Snapshot}
	for definition := range strings.SplitSeq(columns, ", ") {
		name, typeName, _ := strings.Cut(definition, " ")
		c := &catalog.Column{Name: name, Type: typeNamed(typeName), FromPath: strings.Contains(from, "{"+name+"}")}
		t.Columns = append(t.Columns, c)
		if c.FromPath {
			t.Fragment.By = append(t.Fragment.By, c)
		}
	}
	return t
}

func typeNamed(name string) catalog.Type {
	t := catalog.Type{Kind: catalog.Decimal}
	if _, err := fmt.Sscanf(name, "decimal(%d,%d)", &t.Precision, &t.Scale); err == nil {
		return t
	}
	kind := slices.Index(catalog.KindNames[:], name)
	if kind < 0 {
		panic("unknown type " + name)
	}
	return catalog.Type{Kind: catalog.Kind(kind)}
}
