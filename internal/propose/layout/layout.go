// Package layout sorts a folder's files into tables, by their paths and headers,
// and finds the part of a path that names a tenant.
package layout

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/propose/names"
	"github.com/bulkhead/bulkhead/internal/source/files/pattern"
	"github.com/bulkhead/bulkhead/internal/source/files/record"
)

// File is a file that can be read.
type File struct {
	Path   string // below the folder, with "/"
	Header []string
}

// Table is the files of one table.
type Table struct {
	Name  string
	From  string
	Files []File
	// PathColumns are the columns that From fills, and Tenant is the one of them that names the tenant.
	PathColumns []string
	Tenant      string
	// Only lists the tenants, if From would otherwise take another table's files for a tenant's.
	Only []string
}

// Stray is a file that belongs to no table.
type Stray struct{ Path, Why string }

// entry is a file, with its path as a pattern.
type entry struct {
	File
	segments  []string // the last is the file's name without its extension
	extension string
	columns   map[string]bool
	tenant    string
	taken     bool // by a group, or as a stray
	stray     bool
}

// group is entries that share a pattern, but for their extensions.
type group struct {
	shape   string
	entries []*entry
}

// Arrange sorts files, which are in path order, into tables. Root is the name of their folder,
// and tenant is the name that is wished for the tenant's column, if any is.
func Arrange(root, tenant string, files []File) ([]Table, []Stray) {
	entries, apart, strays := entriesOf(files)
	generalise(entries)
	// Whoever names the tenant's column, and no table by it, expects a tenant in the paths, if only one.
	expected := tenant != "" && !slices.ContainsFunc(entries, func(e *entry) bool {
		return slices.ContainsFunc(e.segments, func(name string) bool { return strings.EqualFold(names.Tidy(name), tenant) })
	})
	groups, odd := findTenants(entries, expected)
	strays = append(strays, odd...)
	rest := map[string][]*entry{}
	for _, e := range entries {
		if !e.taken {
			shape := strings.Join(e.segments, "/")
			rest[shape] = append(rest[shape], e)
		}
	}
	for _, shape := range slices.Sorted(maps.Keys(rest)) {
		groups = append(groups, group{shape, rest[shape]})
	}
	for _, e := range apart {
		groups = append(groups, alone(e))
	}

	a := arrangement{root: root, all: append(entries, apart...), tenant: tenantColumn(entries, tenant), names: names.Set{}}
	// A file nearer the top has the first claim to a name.
	slices.SortStableFunc(groups, func(x, y group) int { return cmp.Compare(strings.Count(x.shape, "/"), strings.Count(y.shape, "/")) })
	for _, g := range groups {
		a.add(g)
	}
	slices.SortFunc(a.tables, func(x, y Table) int { return pattern.Compare(x.Name, y.Name) })
	return a.tables, strays
}

// copyEnding is what browsers and file managers add to the name of a copy.
var copyEnding = regexp.MustCompile(`(?i)( ?\(\d{1,2}\)|( -)? copy( \(?\d+\)?)?)$`)

// entriesOf sets apart each file that differs from another only in its extension. If it has the same columns, it is a copy.
func entriesOf(files []File) (entries, apart []*entry, strays []Stray) {
	seen := map[string]*entry{}
	originals := map[string]bool{}
	for _, f := range files {
		stem, _ := splitExtension(path.Base(f.Path))
		originals[stem] = true
	}
	for _, f := range files {
		stem, extension := splitExtension(f.Path)
		if name := path.Base(stem); copyEnding.MatchString(name) && originals[copyEnding.ReplaceAllString(name, "")] {
			strays = append(strays, Stray{f.Path, "its name is that of a copy; remove it, or put it in the place of the original"})
			continue
		}
		e := &entry{File: f, segments: strings.Split(Escape(stem), "/"), extension: extension, columns: map[string]bool{}}
		for _, name := range f.Header {
			e.columns[record.Key(name)] = true
		}
		switch first := seen[stem]; {
		case first == nil:
			seen[stem], entries = e, append(entries, e)
		case maps.Equal(first.columns, e.columns):
			strays = append(strays, Stray{f.Path, "it has the name and the columns of " + first.Path + ", and may be a copy"})
		default:
			apart = append(apart, e)
		}
	}
	return entries, apart, strays
}

func splitExtension(name string) (stem, extension string) {
	stem = name
	if strings.EqualFold(path.Ext(stem), ".gz") {
		stem = stem[:len(stem)-len(".gz")]
	}
	stem = strings.TrimSuffix(stem, path.Ext(stem))
	return stem, name[len(stem):]
}

func alone(e *entry) group {
	stem, _ := splitExtension(e.Path)
	return group{Escape(stem), []*entry{e}}
}

// tenantColumn names the tenant's column as key=value folders do, or else so that it hides no column of a file.
func tenantColumn(entries []*entry, wish string) string {
	for _, e := range entries {
		if column := tenantAmong(placeholders(strings.Join(e.segments, "/"))); column != "" {
			return column
		}
	}
	name := cmp.Or(wish, "tenant")
	for slices.ContainsFunc(entries, func(e *entry) bool { return e.columns[record.Key(name)] }) {
		name = "path_" + name
	}
	return name
}

type arrangement struct {
	root, tenant string
	all          []*entry
	names        names.Set
	tables       []Table
}

// add makes a table of a group, or one of each file if no pattern tells them from other files.
func (a *arrangement) add(g group) {
	if len(g.entries) == 1 && g.shape == "*" { // one file named by a date is no series
		g = alone(g.entries[0])
	}
	extension := g.entries[0].extension
	if slices.ContainsFunc(g.entries, func(e *entry) bool { return e.extension != extension }) {
		extension = ".*"
	}
	t := Table{From: strings.ReplaceAll(g.shape, hole, "{"+a.tenant+"}") + extension}
	t.PathColumns = placeholders(t.From)
	if t.Tenant = tenantAmong(t.PathColumns); strings.Contains(g.shape, hole) {
		t.Tenant = a.tenant
	}
	if !a.narrow(&t, g) && len(g.entries) > 1 {
		for _, e := range g.entries {
			a.add(alone(e))
		}
		return
	}
	for _, e := range g.entries {
		t.Files = append(t.Files, e.File)
	}
	t.Name = a.names.Take(a.wishes(g.shape, extension)...)
	a.tables = append(a.tables, t)
}

// narrow makes a table's pattern take no file of another table, and reports whether it could.
func (a *arrangement) narrow(t *Table, g group) bool {
	own := map[*entry]bool{}
	for _, e := range g.entries {
		own[e] = true
	}
	// A wildcard takes as little as it can, so {tenant}_* would cut new_york short.
	keepsTenant := func(e *entry, values pattern.Values) bool {
		return !strings.Contains(g.shape, hole) || Escape(values[t.Tenant]) == e.tenant
	}
	fits := func(from string) bool {
		p := pattern.Compile(from)
		return !slices.ContainsFunc(a.all, func(e *entry) bool {
			values, ok := p.Match(e.Path, nil)
			return !e.stray && (ok != own[e] || ok && !keepsTenant(e, values))
		})
	}
	if fits(t.From) {
		return true
	}
	// A series of dates or of padded numbers is told from longer names by its first digits.
	star := strings.LastIndex(strings.TrimSuffix(t.From, ".*"), "*")
	for _, digits := range []string{"20", "19", "0"} {
		if star >= 0 && fits(t.From[:star]+digits+t.From[star:]) {
			t.From = t.From[:star] + digits + t.From[star:]
			return true
		}
	}
	if !strings.Contains(g.shape, hole) {
		return false
	}
	t.Only = tenantsOf(g.entries)
	return true
}

// plainWords say nothing of what a file holds.
var plainWords = []string{"", "data", "part", "export", "file", "chunk", "batch", "rows"}

// dropWords name a folder by what it is for, and not by what is in it.
var dropWords = []string{"in", "inbox", "incoming", "input", "drop", "files", "uploads"}

// wishes are the names that suit a table, the best first.
func (a *arrangement) wishes(shape, extension string) []string {
	var parts []string
	for segment := range strings.SplitSeq(shape, "/") {
		if strings.Contains(segment, "={") {
			continue
		}
		name := names.Tidy(strings.Trim(strings.NewReplacer(hole, " ", "*", " ").Replace(segment), separators))
		if !slices.Contains(plainWords, strings.ToLower(name)) {
			parts = append(parts, name)
		}
	}
	if len(parts) == 0 {
		if name := names.Tidy(path.Base(shape)); name != "" && !strings.ContainsAny(shape, "*"+hole) {
			return []string{name}
		}
		if name := names.Tidy(a.root); name != "" && !slices.Contains(dropWords, strings.ToLower(name)) {
			return []string{name}
		}
		return []string{"data"}
	}
	return []string{parts[len(parts)-1], strings.Join(parts, "_"), names.Tidy(strings.Join(parts, "_") + extension)}
}
