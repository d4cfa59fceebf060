package files_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/source"
	"github.com/bulkhead/bulkhead/internal/source/files"
	"github.com/bulkhead/bulkhead/internal/source/files/filetest"
)

// drop is a table over a temporary folder, with what staging would know of it.
type drop struct {
	*catalog.Table
	t       testing.TB
	request source.Request
	known   map[string]source.Known
}

func newDrop(t testing.TB, from, columns string) *drop {
	t.Helper()
	return &drop{Table: filetest.Table(t.TempDir(), from, columns), t: t, known: map[string]source.Known{}}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (d *drop) path(name string) string { return filepath.Join(d.Source.Folder, name) }

func (d *drop) write(name, content string) {
	d.t.Helper()
	must(d.t, os.MkdirAll(filepath.Dir(d.path(name)), 0o750))
	must(d.t, os.WriteFile(d.path(name), []byte(content), 0o600))
}

func (d *drop) add(name, content string) {
	d.t.Helper()
	f, err := os.OpenFile(d.path(name), os.O_APPEND|os.O_WRONLY, 0)
	must(d.t, err)
	_, err = f.WriteString(content)
	must(d.t, err)
	must(d.t, f.Close())
}

func (d *drop) list(siblings ...*catalog.Table) source.Listing {
	d.t.Helper()
	d.request.Known = slices.Collect(maps.Values(d.known))
	listing, err := files.New(d.Table, siblings...).List(d.t.Context(), d.request)
	must(d.t, err)
	return listing
}

// load reads what has changed, and keeps the marks. Its result has the rows of all units, and the last receipt.
func (d *drop) load() (all filetest.Result, err error) {
	d.t.Helper()
	listing := d.list()
	for _, err := range listing.Failures {
		return all, err
	}
	for _, u := range listing.Units {
		switch u.Change {
		case source.Unchanged:
		case source.Gone:
			d.known[u.Name] = source.Known{Name: u.Name, Part: u.Part, Mark: d.known[u.Name].Mark, Gone: true}
		case source.Whole, source.Grown:
			result, err := filetest.Read(d.t.Context(), d.Table, u)
			if err != nil {
				return all, err
			}
			result.Rows = append(all.Rows, result.Rows...)
			all, d.known[u.Name] = result, source.Known{Name: u.Name, Part: u.Part, Mark: result.Mark}
		}
	}
	return all, nil
}

// mustLoad checks the rows of a load, each written as "LINE:cell|cell".
func (d *drop) mustLoad(want ...string) filetest.Result {
	d.t.Helper()
	result, err := d.load()
	must(d.t, err)
	mustEqual(d.t, show(result.Rows), want...)
	return result
}

func show(rows []filetest.Row) (shown []string) {
	for _, row := range rows {
		shown = append(shown, fmt.Sprintf("%d:%s", row.Line, row))
	}
	return shown
}

// follow loads a table of one file, and brings the rows that were read of it up to date.
func (d *drop) follow(rows []filetest.Row) []filetest.Row {
	d.t.Helper()
	u := d.list().Units[0]
	result, err := d.load()
	must(d.t, err)
	rows = slices.DeleteFunc(rows, func(row filetest.Row) bool { return u.Change == source.Whole || row.Line == u.FromLine })
	return append(rows, result.Rows...)
}

func (d *drop) mustFail(words ...string) {
	d.t.Helper()
	result, err := d.load()
	if err == nil {
		d.t.Fatalf("the load gave %d rows, and should have failed with %q", len(result.Rows), words)
	}
	mustMention(d.t, err.Error(), words...)
}

// mustList checks a listing's units, each written as "NAME PART CHANGE", and its failed parts, as "PART failed".
func (d *drop) mustList(want ...string) source.Listing {
	d.t.Helper()
	listing := d.list()
	var got []string
	for _, u := range listing.Units {
		got = append(got, u.Name+" "+u.Part+" "+[]string{"unchanged", "whole", "grown", "gone"}[u.Change])
	}
	for _, part := range slices.Sorted(maps.Keys(listing.Failures)) {
		got = append(got, part+" failed")
	}
	mustEqual(d.t, got, want...)
	return listing
}

func mustEqual(t testing.TB, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("\n got %.200q\nwant %.200q", got[:min(len(got), 30)], want[:min(len(want), 30)])
	}
}

func mustMention(t testing.TB, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Fatalf("%q does not mention %q", text, word)
		}
	}
}

func gzipped(t testing.TB, content string) string {
	t.Helper()
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write([]byte(content))
	must(t, err)
	must(t, w.Close())
	return out.String()
}
