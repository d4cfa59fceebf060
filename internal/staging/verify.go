package staging

import (
	"maps"
	"slices"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/engine"
	"github.com/bulkhead/bulkhead/internal/report"
	"github.com/bulkhead/bulkhead/internal/source/files/pattern"
)

// Digests stands for the values in a table's image at one point of a cycle.
// They are computed from the stored values, and trust no stored hash.
type Digests struct {
	table  *table
	staged string
}

// DigestStored takes a table's digests, before anything is read.
func (w *Work) DigestStored(declared *catalog.Table) Digests {
	t := w.named[declared.Name]
	return w.digest(t, fragmentsWhere(t.stored, w.labels, func(_ string, f *Fragment) bool { return f.State == report.Published }))
}

func (w *Work) digest(t *table, published []label) Digests {
	staged, _ := w.stage("digest_rows", vars{
		"published": engine.Numbers(published),
		"columns":   columnList(catalog.Names(t.Columns)),
		"shown":     "struct_pack(" + joinColumns(t.shownColumns(), ", ", func(i int, c string) string { return alias(i) + " := " + c }) + ")",
	}, t.vars)
	return Digests{t, staged}
}

// shownColumns name a row to a person: its key, or else all of it.
func (t *table) shownColumns() []string {
	if t.rules.keyed() {
		return t.rules.Shared.Key
	}
	return catalog.Names(t.Columns)
}

// Compare sets the digests of what was stored against those of what has been read
// since, for each fragment. It names up to limit of a fragment's keys that differ.
func (w *Work) Compare(stored Digests, limit int) ([]report.Comparison, error) {
	t := stored.table
	source := w.digest(t, nil)
	found := map[string]*report.Comparison{}
	of := func(name string) *report.Comparison {
		if found[name] == nil {
			found[name] = &report.Comparison{Target: report.Target{Table: t.Name, Fragment: name}, Keys: []report.KeyDifference{}}
		}
		return found[name]
	}
	var frag label
	var rows, errors, pending int64
	var checksum string
	into := []any{&frag, &rows, &errors, &pending, &checksum}
	w.query("sum_digests", []vars{{"digests": stored.staged}}, into, func() {
		c := of(w.labels.text(frag))
		c.PublishedRows, c.PendingRows, c.Errors, c.StoredChecksum = rows-errors-pending, pending, errors, checksum
	})
	w.query("sum_digests", []vars{{"digests": source.staged}}, into, func() {
		c := of(w.labels.text(frag))
		c.SourceRows, c.SourceChecksum = rows, checksum
	})
	for name, failure := range w.failedFragments(t) {
		of(name).Problem = failure
	}

	var differing []label
	for name, c := range found {
		if c.SourceChecksum != c.StoredChecksum || c.SourceRows != c.PublishedRows+c.PendingRows+c.Errors {
			differing = append(differing, w.labels.number(name))
		}
	}
	if len(differing) > 0 {
		w.nameKeys(t, vars{"stored": stored.staged, "source": source.staged, "fragments": engine.Numbers(differing), "limit": number(limit)}, of)
	}
	var comparisons []report.Comparison
	for _, name := range slices.SortedFunc(maps.Keys(found), pattern.Compare) {
		comparisons = append(comparisons, *found[name])
	}
	return comparisons, w.err
}

func (w *Work) nameKeys(t *table, v vars, of func(fragment string) *report.Comparison) {
	names := t.shownColumns()
	v["texts"] = joinColumns(names, ", ", func(i int, _ string) string { return "key$." + alias(i) + "::VARCHAR" })
	var frag label
	var lacking, surplus, total int64
	texts := make([]*string, len(names))
	into := []any{&frag, &lacking, &surplus, &total}
	for i := range texts {
		into = append(into, &texts[i])
	}
	w.query("differing_keys", []vars{v}, into, func() {
		key := report.KeyDifference{Difference: report.Changed, Key: map[string]*string{}, Columns: names}
		switch {
		case surplus == 0:
			key.Difference = report.OnlyAtSource
		case lacking == 0:
			key.Difference = report.OnlyStored
		}
		for i, name := range names {
			key.Key[name] = texts[i]
		}
		c := of(w.labels.text(frag))
		c.Differences, c.Keys = total, append(c.Keys, key)
	})
}
