package quality_test

import (
	"math"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/quality"
)

const day = 24 * time.Hour

func near(t *testing.T, what string, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) < 1e-12) {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func TestEmptyWarehouseLacksNothing(t *testing.T) {
	for _, tables := range [][]quality.Table{nil, {{Weight: 1, Columns: 2}}} {
		if got := quality.Warehouse(tables); got != (quality.Figures{Completeness: 1, CompletenessBySize: 1, Validity: 1, Timeliness: 1}) {
			t.Errorf("%v: got %+v", tables, got)
		}
	}
}

func TestWarehouseWeighsItsTables(t *testing.T) {
	small := quality.Counts{Image: 12, Valid: 4, Present: 4, Published: 4, Current: 1}
	small.Add(quality.Counts{Image: 8, Valid: 6, Present: 1, Published: 4, Current: 1})
	got := quality.Warehouse([]quality.Table{
		{Counts: small, Weight: 3, Columns: 2},
		{Counts: quality.Counts{Image: 20, Valid: 20, Present: 20, Published: 20, Current: 20}, Weight: 1, Columns: 3},
		{Counts: quality.Counts{Image: 20, Valid: 20, Published: 5}, Weight: 0, Columns: 1},
	})
	near(t, "completeness", got.Completeness, (3*0.5+1)/4)
	near(t, "validity", got.Validity, (3*0.5+1)/4)
	near(t, "timeliness", got.Timeliness, (3*0.25+1)/4)
	near(t, "completeness by size", got.CompletenessBySize, (20*0.5+60)/100)
}

func TestEachColumnDeclinesAtItsOwnRate(t *testing.T) {
	now := time.Date(2024, 1, 10, 0, 0, 0, 0, time.UTC)
	declines := quality.GroupDeclines([]float64{0.5, 0, 0.5, 0.1})
	near(t, "rows of a day and a half", declines.Current([]quality.Age{{ReadAt: now.Add(-36 * time.Hour), Rows: 4}}, now),
		2*math.Exp(-0.75)+1+math.Exp(-0.15))
	near(t, "rows of now and later", declines.Current([]quality.Age{{ReadAt: now, Rows: 2}, {ReadAt: now.Add(day), Rows: 3}}, now), 5)
}

func TestChurn(t *testing.T) {
	var c quality.Churn
	near(t, "the rate of nothing", c.Rate(), 0)
	c.Observe(100, 5, 0)
	near(t, "the rate before a day has passed", c.Rate(), 0.05)
	c.Observe(100, 0, -day)
	near(t, "the rate after the clock went back", c.Rate(), 0.05)
	c.Observe(200, 15, 2*day)
	near(t, "the rate", c.Rate(), 0.05)
	c.Observe(200, 0, 3*day)
	near(t, "the rate after quiet days", c.Rate(), 0.02)
}
