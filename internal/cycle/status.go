package cycle

import (
	"cmp"
	"slices"
	"time"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/quality"
	"github.com/bulkhead/bulkhead/internal/report"
	"github.com/bulkhead/bulkhead/internal/staging"
)

// Status reports the state that the last cycle left, with timeliness as of now.
func Status(cat *catalog.Catalog, state *staging.State, now time.Time) (report.Status, error) {
	status := report.Status{Cycle: int64(state.Head.Cycle), LoadedAt: timeOf(state.Head), Tables: []report.Table{}}
	var tables []quality.Table
	for _, t := range cat.Tables {
		table, counts, err := tableStatus(t, state.Table(t.Name), now)
		if err != nil {
			return status, err
		}
		status.Tables = append(status.Tables, table)
		tables = append(tables, quality.Table{Counts: counts, Weight: t.Weight, Columns: len(t.Columns)})
	}
	figures := quality.Warehouse(tables)
	status.Completeness, status.CompletenessBySize = figures.Completeness, figures.CompletenessBySize
	status.Validity, status.Timeliness = figures.Validity, figures.Timeliness
	return status, nil
}

func tableStatus(t *catalog.Table, stored *staging.Table, now time.Time) (report.Table, quality.Counts, error) {
	rates := make([]float64, len(t.Columns))
	for i, c := range t.Columns {
		if rates[i] = stored.Churn.Rate(); c.Decline != nil {
			rates[i] = *c.Decline
		}
	}
	declines := quality.GroupDeclines(rates)

	table := report.Table{Table: t.Name, Fragments: []report.Fragment{}}
	var sum quality.Counts
	for _, name := range stored.FragmentNames() {
		f := stored.Fragments[name]
		threshold, err := stored.Threshold(t, name)
		if err != nil {
			return table, sum, err
		}
		valid := f.Image.Rows - f.Image.Errors
		counts := quality.Counts{
			Image: f.Image.Rows, Valid: valid, Present: valid - f.Image.Pending + f.Losses.Replacements,
			Published: f.Warehouse.Rows, Current: declines.Current(f.Warehouse.Ages, now),
		}
		sum.Add(counts)
		table.Fragments = append(table.Fragments, report.Fragment{
			Fragment: name, State: f.State, Reason: f.Reason, Holds: f.Holds, WaitsFor: f.WaitsFor,
			Threshold: threshold.String(), PublishedAt: timeOf(stored.PublishedAt(f)),

			SourceRows: f.Image.Rows, Errors: f.Image.Errors + f.Losses.SharedErrors, SharedErrors: f.Losses.SharedErrors,
			Warnings: f.Image.Warnings, Rules: commonestFirst(f.Image.Rules), Deletes: f.Losses.Deletes,
			PublishedRows: f.Warehouse.Rows, PendingRows: f.Image.Pending, RetainedRows: f.Warehouse.Retained,

			Completeness: counts.Completeness(), Validity: counts.Validity(), Timeliness: counts.Timeliness(),
		})
	}
	table.Completeness, table.Validity, table.Timeliness = sum.Completeness(), sum.Validity(), sum.Timeliness()
	return table, sum, nil
}

func timeOf(m staging.Moment) *time.Time {
	if m.Cycle == 0 {
		return nil
	}
	at := m.At.UTC()
	return &at
}

func commonestFirst(rules map[string]int64) (counts []report.RuleCount) {
	for rule, rows := range rules {
		counts = append(counts, report.RuleCount{Rule: rule, Rows: rows})
	}
	slices.SortFunc(counts, func(a, b report.RuleCount) int {
		return cmp.Or(cmp.Compare(b.Rows, a.Rows), cmp.Compare(a.Rule, b.Rule))
	})
	return counts
}
