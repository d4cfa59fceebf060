package cycle

import (
	"context"
	"fmt"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/report"
	"github.com/bulkhead/bulkhead/internal/source"
	"github.com/bulkhead/bulkhead/internal/staging"
)

// read brings what has changed at the sources into staging.
func read(ctx context.Context, work *staging.Work, steps []step, sources Sources, o Options, look *Look, load *report.Load) (err error) {
	var late []step
	for _, s := range steps {
		requests := s.requests(work.Request, o)
		var listings []source.Listing
		if look != nil {
			listings = look.listings(s, requests, late)
		}
		anew := listings == nil
		if anew {
			if listings, err = s.list(ctx, sources, requests, o); err != nil {
				return err
			}
		}
		for i, c := range s {
			if look != nil && anew {
				look.sights[c.table].request, look.sights[c.table].listing = requests[i], listings[i]
			}
			if (anew || s.source().HasFolder()) && len(changed(listings[i])) > 0 {
				late = append(late, s)
			}
			intake, err := work.Read(c.table, listings[i], c.parts, o.report)
			if err != nil {
				return err
			}
			if s.source().HasDatabase() {
				load.Cycle.TablesRead += intake.Units
			} else {
				load.Cycle.FilesRead += intake.Units
			}
			load.Cycle.RowsRead += intake.Rows
			load.Notices = append(append(load.Notices, listings[i].Notices...), intake.Notices...)
		}
	}
	return nil
}

func (s step) requests(known func(*catalog.Table) source.Request, o Options) []source.Request {
	requests := make([]source.Request, len(s))
	for i, c := range s {
		r := known(c.table)
		r.Parts, r.Unattended, r.Full = c.parts, o.Unattended, r.Full || o.Full
		requests[i] = r
	}
	return requests
}

func (s step) list(ctx context.Context, sources Sources, requests []source.Request, o Options) ([]source.Listing, error) {
	mode := source.ForLoad
	if o.DryRun {
		mode = source.ForLook
	}
	o.report(report.Progress{Stage: report.Reading, Table: s[0].table.Name})
	listings := sources(s.source()).List(ctx, mode, requests)
	// An interrupt must not pass for a failure of the source.
	return listings, ctx.Err()
}

// acknowledge tells the sources that were read what is now stored. A failure loses
// nothing, as the next cycle acknowledges again, so it comes back as a notice.
func acknowledge(ctx context.Context, work *staging.Work, cat *catalog.Catalog, steps []step, sources Sources) (notices []string) {
	told := map[*catalog.Source]bool{}
	for _, s := range steps {
		from := s.source()
		if told[from] {
			continue
		}
		told[from] = true
		var committed []source.Request
		for _, t := range cat.Tables {
			if t.Source == from {
				committed = append(committed, work.Request(t))
			}
		}
		if err := sources(from).Ack(ctx, committed); err != nil {
			notices = append(notices, fmt.Sprintf("source %s keeps changes that are now loaded: %v", from.Name, err))
		}
	}
	return notices
}
