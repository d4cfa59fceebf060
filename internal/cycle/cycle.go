// Package cycle runs one load: read, judge, gate, publish.
package cycle

import (
	"context"
	"errors"
	"time"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/gate"
	"github.com/bulkhead/bulkhead/internal/report"
	"github.com/bulkhead/bulkhead/internal/source"
	"github.com/bulkhead/bulkhead/internal/staging"
)

// Options say what a cycle reads, and how.
type Options struct {
	// Tables and Fragments limit what is read. Whatever has been read is gated and published.
	Tables, Fragments []string
	DryRun            bool
	Full              bool      // read every file and judge every row again
	AllowDrop         bool      // an edit of the configuration may drop stored data
	Now               time.Time // zero is the clock
	Progress          func(report.Progress)
}

// Sources gives each source's provider.
type Sources func(*catalog.Source) source.Provider

// Run runs a cycle. After an error, readers see what they saw before.
func Run(ctx context.Context, store *staging.Store, cat *catalog.Catalog, sources Sources, o Options) (load report.Load, err error) {
	began := time.Now()
	if o.Now.IsZero() {
		o.Now = began
	}
	if o.Progress == nil {
		o.Progress = func(report.Progress) {}
	}
	work, err := store.Begin(ctx, cat, staging.WorkOptions{Now: o.Now, DryRun: o.DryRun, Full: o.Full, AllowDrop: o.AllowDrop})
	if err != nil {
		return load, err
	}
	defer func() { err = errors.Join(err, work.Close()) }()
	load.Cycle = report.Cycle{Cycle: int64(work.Now().Cycle), At: work.Now().At, Changes: []report.StateChange{}}

	steps := plan(cat, o.Tables, o.Fragments)
	if err := read(ctx, work, steps, sources, o, &load); err != nil {
		return load, err
	}

	o.Progress(report.Progress{Stage: report.Judging})
	if err := work.Judge(); err != nil {
		return load, err
	}

	fragments, err := work.Fragments()
	if err != nil {
		return load, err
	}
	decisions, err := gate.Decide(fragments, cat.Together, work.Dependents)
	if err != nil {
		return load, err
	}

	o.Progress(report.Progress{Stage: report.Publishing})
	delta, err := work.Publish(decisions)
	if err != nil {
		return load, err
	}
	sumUp(&load.Cycle, work.State(), delta)
	load.Cycle.Seconds = time.Since(began).Seconds()
	if err := work.Commit(load.Cycle); err != nil {
		return load, err
	}
	if !o.DryRun {
		load.Notices = append(load.Notices, acknowledge(ctx, work, cat, steps, sources)...)
	}
	load.Status, err = Status(cat, work.State(), o.Now)
	return load, err
}

func sumUp(c *report.Cycle, state *staging.State, delta staging.Delta) {
	c.RowsAdded, c.RowsRemoved = delta.Added, delta.Removed
	c.Changes = append(c.Changes, delta.Changes...)
	counts := map[report.State]*int64{
		report.Published: &c.Published, report.Held: &c.Held, report.Waiting: &c.Waiting, report.Failed: &c.Failed,
	}
	for _, t := range state.Tables {
		for _, f := range t.Fragments {
			*counts[f.State]++
			c.Errors += f.Image.Errors
		}
	}
}
