package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/cli/tty"
	"github.com/bulkhead/bulkhead/internal/report"
)

const (
	// maxEntries is how many entries fit on a screen or two. Past it, like fragments share one.
	maxEntries = 10
	indent     = "         " // as wide as the longest state, and a gap
)

// entry is one or more fragments of a table that are unpublished for the same kind of reason.
type entry struct {
	table     string
	fragments []report.Fragment
}

func (p Page) attention(s report.Status, o StatusOptions) {
	entries := unpublished(s)
	if len(entries) > maxEntries && !o.All {
		entries = merge(entries)
	}
	for i, e := range entries {
		p.Linef("")
		if i == maxEntries && !o.All {
			var rest tally
			for _, e := range entries[i:] {
				rest.add(e.fragments)
			}
			p.Linef("And %s more (%s): %s", Number(rest.fragments), p.stateCounts(rest.states),
				p.Command(append(filtered("status", o.Table, o.Fragment), "--all")...))
			return
		}
		next := p.explain(e)
		if o.DryRun {
			continue
		}
		for _, step := range next {
			p.Linef("%s%s: %s", indent, step.purpose, p.Command(step.words...))
		}
	}
}

// unpublished has an entry for each fragment that is not published, the gravest state first.
func unpublished(s report.Status) []entry {
	var entries []entry
	for _, state := range states[:len(states)-1] {
		for _, t := range s.Tables {
			for _, f := range t.Fragments {
				if f.State == state {
					entries = append(entries, entry{t.Table, []report.Fragment{f}})
				}
			}
		}
	}
	return entries
}

func merge(entries []entry) []entry {
	var merged []entry
	for _, e := range entries {
		i := slices.IndexFunc(merged, func(m entry) bool { return m.table == e.table && m.hold() == e.hold() })
		if i < 0 {
			merged = append(merged, e)
		} else {
			merged[i].fragments = append(merged[i].fragments, e.fragments...)
		}
	}
	return merged
}

func (e entry) hold() report.Hold {
	if holds := e.fragments[0].Holds; len(holds) > 0 {
		return holds[0]
	}
	return ""
}

// step is a command to run next.
type step struct {
	purpose string
	words   []string
}

// explain writes an entry, and returns what to do about it.
func (p Page) explain(e entry) []step {
	f := e.fragments[0]
	label := p.state(f.State, string(f.State)) + indent[len(f.State):]
	if len(e.fragments) == 1 {
		p.Linef("%s%s: %s", label, p.Paint(tty.Bold, name(e.table)+" "+name(f.Fragment)), message(f.Reason))
		p.rules(e)
		p.Linef("%s%s", indent, readersSee(f))
		return nextSteps(e.table, f)
	}
	names := make([]string, len(e.fragments))
	for i, f := range e.fragments {
		names[i] = name(f.Fragment)
	}
	p.Linef("%s%s: %s", label, p.Paint(tty.Bold, name(e.table)+", "+Count(len(names), "fragment")), some(names, 6))
	p.Linef("%sFor example, %s: %s", indent, names[0], message(f.Reason))
	p.rules(e)
	if e.hold() == report.HoldErrors {
		return []step{{"See the causes", filtered("errors", e.table, "")}}
	}
	return []step{{"See each", append(filtered("status", e.table, ""), "--all")}}
}

func (p Page) rules(e entry) {
	var sums []report.RuleCount
	for _, f := range e.fragments {
		for _, r := range f.Rules {
			if i := slices.IndexFunc(sums, func(s report.RuleCount) bool { return s.Rule == r.Rule }); i >= 0 {
				sums[i].Rows += r.Rows
			} else {
				sums = append(sums, r)
			}
		}
	}
	slices.SortStableFunc(sums, func(a, b report.RuleCount) int { return cmp.Compare(b.Rows, a.Rows) })
	parts := make([]string, len(sums))
	for i, r := range sums {
		parts[i] = fmt.Sprintf("%s (%s)", name(r.Rule), Count(r.Rows, "row"))
	}
	if len(parts) > 0 {
		p.Linef("%sBroken: %s", indent, some(parts, 3))
	}
}

func readersSee(f report.Fragment) string {
	text := "Readers see none of its rows"
	if f.PublishedRows > 0 {
		text = "Readers see " + Count(f.PublishedRows, "row")
		if f.PublishedAt != nil {
			text += " from " + moment(*f.PublishedAt)
		}
	}
	if f.PendingRows > 0 {
		text += "; " + Count(f.PendingRows, "valid row") + pick(f.PendingRows, " is", " are") + " pending"
	}
	return text + "."
}

func nextSteps(table string, f report.Fragment) []step {
	var steps []step
	for _, hold := range f.Holds {
		switch hold {
		case report.HoldRead:
			steps = append(steps, step{"Mend the source, then", []string{"load"}})
		case report.HoldErrors:
			if limit, err := catalog.ParseLimit(f.Threshold); err == nil && !limit.Exceeded(f.Errors, f.SourceRows) {
				steps = append(steps, step{"The threshold is now " + f.Threshold + "; to apply it", []string{"load"}})
			} else {
				steps = append(steps, step{"See the causes", filtered("errors", table, f.Fragment)})
			}
		case report.HoldDeletes:
			steps = append(steps, step{"If the deletes are meant", positional("approve", table, f.Fragment)})
		case report.HoldApproved:
			steps = append(steps, step{"To apply the approved deletes", []string{"load"}})
		case report.HoldParent, report.HoldTogether:
			if w := f.WaitsFor; w != nil && len(steps) == 0 {
				steps = append(steps, step{"See what it waits for", filtered("status", w.Table, w.Fragment)})
			}
		}
	}
	return steps
}

// positional is a command with arguments, of which none can be taken for a flag.
func positional(command string, arguments ...string) []string {
	if slices.ContainsFunc(arguments, func(a string) bool { return strings.HasPrefix(a, "-") }) {
		return append([]string{command, "--"}, arguments...)
	}
	return append([]string{command}, arguments...)
}
