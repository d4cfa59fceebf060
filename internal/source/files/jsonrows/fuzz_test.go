package jsonrows

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/source"
	"github.com/bulkhead/bulkhead/internal/source/files/record"
	"github.com/bulkhead/bulkhead/internal/source/files/text"
)

// Every row that is given is an object, whose string under "a" is the one that encoding/json finds.
func FuzzRows(f *testing.F) {
	for _, seed := range []string{
		`[{"a": "x\n", "b": {"c": [1, 2]}}, 3]`, `{"n": 1, "d": {"rows": [{"a": "\u00e9"}], "e": []}}`, "{\"a\":\"1\"}\n{\"a\":\n", `{"a": null} {"A": {}}`,
	} {
		f.Add(seed, false)
		f.Add(seed, true)
	}
	fields := record.NewFields([]record.Field{{Names: []string{"a"}, Exact: true}, {Names: []string{"b.c[1]"}, Optional: true}})
	f.Fuzz(func(t *testing.T, content string, lines bool) {
		open := func() (*text.Stream, error) { return &text.Stream{Reader: strings.NewReader(content)}, nil }
		d, err := Open(open, Options{Fields: fields, Lines: lines})
		if err != nil {
			return
		}
		defer d.Release()
		var b record.Block
		b.Reset(source.NewBatch(&catalog.Table{}), 2)
		if d.Cut(&b) != nil || d.Split(&b) != nil {
			return
		}
		for row, span := range b.Rows {
			if b.IsBroken(row) {
				continue
			}
			var members map[string]json.RawMessage
			if err := json.Unmarshal(b.At(span), &members); err != nil {
				t.Fatalf("%s was given as a row: %v", b.At(span), err)
			}
			var want *string
			if got := b.At(b.Field(0)[row].Span); json.Unmarshal(members["a"], &want) == nil && want != nil && string(got) != *want {
				t.Fatalf("got %q, want %q", got, *want)
			}
		}
	})
}
