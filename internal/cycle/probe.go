package cycle

import (
	"context"
	"slices"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/lineage"
	"github.com/bulkhead/bulkhead/internal/report"
	"github.com/bulkhead/bulkhead/internal/staging"
)

// Probe asks how far the named tables are behind their sources. A table with SQL stands for those that it reads.
func Probe(ctx context.Context, cat *catalog.Catalog, sources Sources, preview staging.Preview, tables []string) []report.Probe {
	probes := []report.Probe{}
	for _, t := range cat.Tables {
		if t.Source == nil || len(tables) > 0 && !feeds(preview.Lineage, t, cat, tables) {
			continue
		}
		probe := report.Probe{Table: t.Name, Measure: t.Measure.SQL}
		switch answer, err := sources(t.Source).Probe(ctx, preview.Requests[t.Name]); {
		case err != nil:
			probe.Problem = err.Error()
		case answer.Known:
			probe.Behind = &answer.Behind
		}
		probes = append(probes, probe)
	}
	return probes
}

// feeds reports whether t is one of the named tables, or is read by one.
func feeds(graph *lineage.Graph, t *catalog.Table, cat *catalog.Catalog, names []string) bool {
	var reaches func(*catalog.Table) bool
	reaches = func(from *catalog.Table) bool {
		return from == t || slices.ContainsFunc(graph.Inputs(from), func(in lineage.Input) bool { return reaches(in.Table) })
	}
	return slices.ContainsFunc(names, func(name string) bool { return reaches(cat.Table(name)) })
}
