package cycle

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/report"
	"github.com/bulkhead/bulkhead/internal/staging"
)

// VerifyOptions say what to compare.
type VerifyOptions struct {
	Tables, Fragments []string
	Keys              int // how many of a fragment's differing keys to name
	Progress          func(report.Progress)
}

// Verify reads the sources whole, in a cycle that it does not commit, and compares that image with the stored one.
// Using the load's own steps means that fragments, appended files and tables with SQL mean the same to both.
func Verify(ctx context.Context, store *staging.Store, cat *catalog.Catalog, sources Sources, v VerifyOptions) (report.Verification, error) {
	preview, err := store.Preview(ctx, cat, time.Now())
	switch {
	case err != nil:
		return report.Verification{}, err
	case preview.Head.Cycle == 0:
		return report.Verification{}, errors.New("there is nothing to verify yet; run bulkhead load first")
	case len(preview.Plan) > 0:
		return report.Verification{}, errors.New("the configuration has changed since the last load, which would now " +
			strings.Join(preview.Plan, ", ") + "; run bulkhead load first")
	}

	var result report.Verification
	o := Options{DryRun: true, Progress: v.Progress}
	// At the last cycle's time, rules and SQL that ask the clock give what they gave then.
	err = withWork(ctx, store, cat, staging.WorkOptions{Now: preview.Head.At, DryRun: true, Afresh: true}, func(work *staging.Work) error {
		result = report.Verification{Cycle: int64(preview.Head.Cycle), Equal: true, Fragments: []report.Comparison{}}
		tables := slices.DeleteFunc(slices.Clone(cat.Tables), func(t *catalog.Table) bool { return !asked(t, v.Tables, v.Fragments) })
		stored := make([]staging.Digests, len(tables))
		for i, t := range tables {
			stored[i] = work.DigestStored(t)
		}
		if err := read(ctx, work, plan(cat, work.Lineage(), v.Tables, v.Fragments), sources, o, nil, new(report.Load)); err != nil {
			return err
		}
		if _, err := judgeAndGate(work, o, new(report.Load)); err != nil {
			return err
		}
		for _, digests := range stored {
			comparisons, err := work.Compare(digests, v.Keys)
			if err != nil {
				return err
			}
			for _, c := range comparisons {
				if len(v.Fragments) == 0 || slices.Contains(v.Fragments, c.Fragment) {
					result.Fragments = append(result.Fragments, c)
					result.Equal = result.Equal && c.Differences == 0 && c.Problem == ""
				}
			}
		}
		return nil
	})
	return result, err
}
