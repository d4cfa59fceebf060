package providers

import (
	"context"
	"slices"
	"time"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/source"
	"github.com/bulkhead/bulkhead/internal/source/files"
)

// folders provides the tables of a source's folders.
type folders struct {
	siblings []*catalog.Table
	sources  map[*catalog.Table]source.Source
}

func newFolders(cat *catalog.Catalog) *folders {
	return &folders{siblings: cat.Tables, sources: map[*catalog.Table]source.Source{}}
}

func (f *folders) list(ctx context.Context, request source.Request) (listing source.Listing, err error) {
	s := f.sources[request.Table]
	if s == nil {
		s = files.New(request.Table, f.siblings...)
		f.sources[request.Table] = s
	}
	err = source.Guard(func() (err error) {
		listing, err = s.List(ctx, request)
		return err
	})
	return listing, err
}

func (f *folders) List(ctx context.Context, _ source.Mode, requests []source.Request) []source.Listing {
	listings := make([]source.Listing, len(requests))
	for i, request := range requests {
		var err error
		if listings[i], err = f.list(ctx, request); err != nil {
			listings[i] = source.Listing{Failures: map[string]error{"": err}}
		}
	}
	return listings
}

// Probe can tell only that nothing has changed: to count a file's changed rows is to read it.
func (f *folders) Probe(ctx context.Context, request source.Request) (source.Probe, error) {
	probe := source.Probe{Began: time.Now()}
	listing, err := f.list(ctx, request)
	if err != nil {
		return probe, err
	}
	probe.Known = !slices.ContainsFunc(listing.Units, func(u source.Unit) bool {
		return u.Change != source.Unchanged && request.Parts.Has(u.Part)
	})
	for part := range listing.Failures {
		probe.Known = probe.Known && part != "" && !request.Parts.Has(part)
	}
	return probe, nil
}

func (*folders) Ack(context.Context, []source.Request) error { return nil }
func (*folders) Inspect(context.Context) []source.Finding    { return nil }
func (*folders) Detach(context.Context) ([]string, error)    { return nil, nil }
func (*folders) Close() error                                { return nil }
