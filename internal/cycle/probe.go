package cycle

import (
	"context"
	"errors"
	"slices"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/lineage"
	"github.com/bulkhead/bulkhead/internal/report"
	"github.com/bulkhead/bulkhead/internal/source"
	"github.com/bulkhead/bulkhead/internal/staging"
)

// Probe asks how far the named tables are behind their sources. A table with SQL stands for those that it reads.
func Probe(cat *catalog.Catalog, preview staging.Preview, tables []string, ask func(source.Request) (source.Probe, error)) []report.Probe {
	probes := []report.Probe{}
	for _, t := range cat.Tables {
		if t.Source == nil || len(tables) > 0 && !feeds(preview.Lineage, t, cat, tables) {
			continue
		}
		probe := report.Probe{Table: t.Name, Measure: t.Measure.SQL}
		switch answer, err := ask(preview.Requests[t.Name]); {
		case err != nil:
			probe.Problem = err.Error()
		case answer.Known:
			probe.Behind = &answer.Behind
		}
		probes = append(probes, probe)
	}
	return probes
}

// Weigh counts the rows that a load would read from a table's changed files, and stops once it has enough.
func Weigh(ctx context.Context, folders source.Provider, request source.Request, enough float64) (rows float64) {
	batch := source.NewBatch(request.Table)
	for _, u := range changed(folders.List(ctx, source.ForLook, []source.Request{request})[0]) {
		if u.Open == nil || rows >= enough {
			continue
		}
		// The file's end stops the count as a fault does, which is for a load to report.
		_ = source.Guard(func() error {
			reader, err := u.Open(ctx)
			if err != nil {
				return err
			}
			for err == nil && rows < enough {
				if err = reader.Next(batch); err == nil {
					rows += float64(batch.Len)
				}
			}
			return errors.Join(err, reader.Close())
		})
	}
	return rows
}

// feeds reports whether t is one of the named tables, or is read by one.
func feeds(graph *lineage.Graph, t *catalog.Table, cat *catalog.Catalog, names []string) bool {
	var reaches func(*catalog.Table) bool
	reaches = func(from *catalog.Table) bool {
		return from == t || slices.ContainsFunc(graph.Inputs(from), func(in lineage.Input) bool { return reaches(in.Table) })
	}
	return slices.ContainsFunc(names, func(name string) bool { return reaches(cat.Table(name)) })
}
