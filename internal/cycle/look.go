package cycle

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/report"
	"github.com/bulkhead/bulkhead/internal/source"
	"github.com/bulkhead/bulkhead/internal/staging"
)

// Look is a listing of the sources ahead of a cycle, so that the writer waits for no
// source. Until that cycle has ended, nothing else may use its databases' providers.
type Look struct {
	// Ledger is what the look began from and, once its cycle is committed, what that has left.
	Ledger *staging.Ledger

	sources Sources
	options Options
	sights  map[*catalog.Table]*sight
}

// sight is one table's listing.
type sight struct {
	began   time.Time
	request source.Request
	listing source.Listing
}

// LookAhead lists what a cycle with these options would read.
func LookAhead(ctx context.Context, ledger *staging.Ledger, sources Sources, o Options) (*Look, error) {
	l := &Look{Ledger: ledger, sources: sources, options: o, sights: map[*catalog.Table]*sight{}}
	for _, s := range l.plan(o.Fragments) {
		began, requests := time.Now(), s.requests(ledger.Request, o)
		listings, err := s.list(ctx, sources, requests, o)
		if err != nil {
			return nil, err
		}
		for i, c := range s {
			l.sights[c.table] = &sight{began, requests[i], listings[i]}
		}
	}
	return l, nil
}

func (l *Look) plan(fragments []string) []step {
	return plan(l.Ledger.Catalog, l.Ledger.Lineage, l.options.Tables, fragments)
}

// Run runs the cycle that was looked ahead for, limited to some fragments if any are given.
func (l *Look) Run(ctx context.Context, store *staging.Store, fragments []string) (report.Load, error) {
	if len(fragments) > 0 {
		l.options.Fragments = fragments
	}
	return run(ctx, store, l.Ledger.Catalog, l.sources, l.options, l)
}

// Idle reports whether a cycle would change nothing.
func (l *Look) Idle() bool {
	for t, s := range l.sights {
		if len(l.stirred(t, s)) > 0 {
			return false
		}
	}
	return l.Ledger.Judged() && (!l.options.Unattended || !l.Ledger.Aged(time.Now()))
}

// stirred returns the parts of a table that have changed, failed or recovered, each with the bytes that there are to read.
func (l *Look) stirred(t *catalog.Table, s *sight) map[string]int64 {
	parts := map[string]int64{}
	was := l.Ledger.Failures(t)
	for part := range was {
		if s.listing.Failures[part] == nil && s.listing.Failures[""] == nil {
			parts[part] = 0
		}
	}
	for part, err := range s.listing.Failures {
		if was[part] != err.Error() {
			parts[part] = 0
		}
	}
	for _, u := range changed(s.listing) {
		parts[u.Part] += u.Bytes
	}
	maps.DeleteFunc(parts, func(part string, _ int64) bool { return part != "" && !s.request.Parts.Has(part) })
	return parts
}

func changed(listing source.Listing) (units []source.Unit) {
	for _, u := range listing.Units {
		if u.Change != source.Unchanged {
			units = append(units, u)
		}
	}
	return units
}

// Blocks divides the changed tenants into groups of about so many bytes. It returns none if one cycle will do.
func (l *Look) Blocks(size int64) (blocks [][]string) {
	sizes := map[string]int64{}
	// Any fragment will do to find the tables that can be read a tenant at a time.
	for _, c := range slices.Concat(l.plan([]string{catalog.None})...) {
		if c.parts != nil {
			for part, bytes := range l.stirred(c.table, l.sights[c.table]) {
				sizes[part] += bytes
			}
		}
	}
	room := int64(-1)
	for _, part := range slices.Sorted(maps.Keys(sizes)) {
		if room < sizes[part] {
			blocks, room = append(blocks, nil), size
		}
		blocks[len(blocks)-1], room = append(blocks[len(blocks)-1], part), room-sizes[part]
	}
	if len(blocks) < 2 {
		return nil
	}
	return blocks
}

// listings returns what was seen of a step, unless it must be listed again. Late are the steps whose rows may be newer than the look.
func (l *Look) listings(s step, requests []source.Request, late []step) (listings []source.Listing) {
	outrun := slices.ContainsFunc(late, func(child step) bool { return child.refersTo(s) })
	for i, c := range s {
		seen := l.sights[c.table]
		switch {
		case !sameKnowledge(seen.request, requests[i]):
			return nil
		// A source that is down would keep the writer waiting, and its rows stay as they are anyway.
		case seen.listing.Failures[""] != nil:
		// A file is read as it is when it is opened, so its listing should be no older than need be.
		case outrun, !s.source().HasDatabase() && len(changed(seen.listing)) > 0:
			return nil
		}
		listings = append(listings, seen.listing)
	}
	return listings
}

func sameKnowledge(a, b source.Request) bool {
	return a.Full == b.Full && slices.EqualFunc(a.Known, b.Known, func(x, y source.Known) bool {
		return x.Name == y.Name && x.Part == y.Part && x.Gone == y.Gone && x.Reread == y.Reread && bytes.Equal(x.Mark, y.Mark)
	})
}

// Read is what a look, with its cycle if it had one, did for one table.
type Read struct {
	Table string
	Began time.Time
	// Changed is set if its source had news, and Partial if only some of its tenants were read.
	Changed, Partial bool
	// Left is set if some of what the source had may not have been taken, and Unsettled if that is a file in flight.
	Left, Unsettled bool
	// Failure says why nothing of it could be read. A tenant that fails alone is the gate's business.
	Failure string
}

// Reads says how each table stands, once the cycle has been committed or found idle.
func (l *Look) Reads(ctx context.Context) (reads []Read) {
	for _, c := range slices.Concat(l.plan(l.options.Fragments)...) {
		s, request, failures := l.sights[c.table], l.Ledger.Request(c.table), l.Ledger.Failures(c.table)
		r := Read{Table: c.table.Name, Began: s.began, Changed: len(changed(s.listing)) > 0, Partial: c.parts != nil}
		sound := func(k source.Known) bool { return !k.Gone && failures[k.Part] == "" }
		if r.Failure = failures[""]; len(failures) > 0 && !slices.ContainsFunc(request.Known, sound) {
			r.Failure = cmp.Or(r.Failure, slices.Min(slices.Collect(maps.Values(failures))))
		}
		if l.options.Unattended && r.Failure == "" && c.table.Source.HasFolder() {
			r.Left, r.Unsettled = l.leftovers(ctx, s, request)
		}
		reads = append(reads, r)
	}
	return reads
}

// leftovers lists a folder as for a user, which shows the files that an unattended listing passes over.
func (l *Look) leftovers(ctx context.Context, s *sight, request source.Request) (left, unsettled bool) {
	if request.Table.Source.HasDatabase() {
		return true, false
	}
	taken := map[string]bool{}
	for _, u := range changed(s.listing) {
		taken[u.Name] = true
	}
	listing := l.sources(request.Table.Source).List(ctx, source.ForLook, []source.Request{request})[0]
	for _, u := range changed(listing) {
		if l.Ledger.Failures(request.Table)[u.Part] == "" {
			left, unsettled = true, unsettled || !taken[u.Name]
		}
	}
	return left || listing.Failures[""] != nil, unsettled
}
