package staging

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/engine"
	"github.com/bulkhead/bulkhead/internal/gate"
	"github.com/bulkhead/bulkhead/internal/lineage"
	"github.com/bulkhead/bulkhead/internal/report"
	"github.com/bulkhead/bulkhead/internal/source"
	textrows "github.com/bulkhead/bulkhead/internal/source/database/spool"
)

// sqlUnit is the one unit of a table with SQL.
const sqlUnit = "(sql)"

// Build reads the stage's tables that have SQL from the earlier stages, as those will stand after
// this cycle. A result is always computed from whole inputs and compared with the stored rows, as
// a file is. Only the tenants that it is computed for are narrowed, where lineage proves that safe.
func (s Stage) Build(decisions gate.Decisions, progress func(report.Progress)) (all Intake, err error) {
	w := s.work
	for _, t := range s.tables {
		if t.Source != nil {
			t.stored.Built = ""
			continue
		}
		w.begin()
		if !w.outdated(t) {
			t.intake.listed = true
			continue
		}
		w.admitGated(decisions)
		t.stored.Built = w.recipe(t)
		progress(report.Progress{Stage: report.Reading, Table: t.Name})
		intake := w.build(t, progress)
		all.Rows, all.Notices = all.Rows+intake.Rows, append(all.Notices, intake.Notices...)
	}
	return all, w.err
}

// outdated reports whether a table's SQL must be run, and narrows its scope if it can.
func (w *Work) outdated(t *table) bool {
	if u := t.stored.units[sqlUnit]; u != nil && u.Reread && !t.failed("") {
		return true
	}
	if t.stored.Built != w.recipe(t) || w.lineage.Volatile(t.Table) || w.options.Full || w.options.Afresh {
		return true
	}
	var tenants []string
	for _, in := range w.lineage.Inputs(t.Table) {
		p := w.named[in.Table.Name].publication
		if p == nil || !p.admitting && p.leaving == 0 && !p.replacing && !w.flickers(p.table) {
			continue
		}
		if !w.lineage.Separable(t.Table)[in.Table] || t.failed("") || w.flickers(p.table) {
			return true
		}
		changed, named := w.changedTenants(p)
		if !named {
			return true
		}
		tenants = append(tenants, changed...)
	}
	if len(tenants) == 0 {
		return false
	}
	by := t.Fragment.By[0]
	slices.Sort(tenants)
	values := slices.Compact(tenants)
	for i, text := range values {
		values[i] = engine.Literal(text) + "::" + by.Type.String()
	}
	t.scope = engine.Ident(by.Name) + " IN (" + strings.Join(values, ", ") + ")"
	return true
}

// flickers reports whether a table has rows that only a later stage may be retaining.
// Earlier stages do not see those, so one can come into their sight with no row having moved.
func (w *Work) flickers(t *table) bool {
	if !t.hadRetained {
		return false
	}
	visited := map[*catalog.Table]bool{}
	var reaches func(*catalog.Reference) bool
	reaches = func(r *catalog.Reference) bool {
		if r.Warn || visited[r.Parent] {
			return false
		}
		visited[r.Parent] = true
		return r.Parent == t.Table || slices.ContainsFunc(r.Parent.References, reaches)
	}
	return slices.ContainsFunc(w.tables, func(child *table) bool {
		return !slices.Contains(w.gated, child) && slices.ContainsFunc(child.References, reaches)
	})
}

// changedTenants returns the first by column of the rows that enter or leave, unless one is null.
func (w *Work) changedTenants(p *publication) (tenants []string, named bool) {
	v := vars{"tenant": engine.Ident(p.Fragment.By[0].Name), "chosen": p.chosen("stands$"), "leavers": p.leavers()}
	named = true
	var tenant sql.NullString
	w.query("changed_tenants", []vars{v, p.vars}, []any{&tenant}, func() {
		tenants, named = append(tenants, tenant.String), named && tenant.Valid
	})
	return tenants, named
}

// leavers selects the ids of the rows that go, as far as the stages so far can tell.
func (p *publication) leavers() string {
	if p.fates == "" {
		return engine.Numbers([]int64{})
	}
	return "SELECT id$ FROM " + p.fates + " WHERE fate$ IN ('replaced', 'leaves')"
}

func (w *Work) build(t *table, progress func(report.Progress)) Intake {
	listing := source.Listing{}
	if w.options.Setbacks[t.Name][""] == nil {
		file := textrows.Temporary(w.store.scratchFolder())
		defer file.Close()
		listing.Units = []source.Unit{w.runQuery(t, file)}
	}
	for name, u := range t.stored.units {
		if name != sqlUnit && !u.Gone {
			listing.Units = append(listing.Units, source.Unit{Name: name, Change: source.Gone})
		}
	}
	intake, _ := w.Read(t.Table, listing, nil, progress) // the session keeps the error
	return intake
}

// runQuery spools the result as text, so that it is typed as strictly as any source's.
func (w *Work) runQuery(t *table, file *textrows.File) source.Unit {
	result, mistake := bindQuery(w.session, w.lineage, t.Table, w.now.At)
	w.fail(mistake)
	w.loosen() // joins and sorts do gain from memory
	query := render("run_query", vars{
		"texts": result.texts, "scope": cmp.Or(t.scope, "true"), "query": queryOver(w.lineage, t.Table, w.now.At, w.coming),
	})
	var mu sync.Mutex
	var diskErr error
	w.step("run_query", func() error {
		err := w.store.db.DrainText(w.ctx, w.conn, query, func(rows iter.Seq[[][]byte]) error {
			var lines []byte
			for cells := range rows {
				lines = textrows.AppendRow(lines, cells)
			}
			mu.Lock()
			defer mu.Unlock()
			if diskErr == nil {
				_, diskErr = file.Write(lines)
			}
			return diskErr
		})
		if cause, ok := engine.AboutValues(err); ok && diskErr == nil {
			return &setback{table: t.Name, why: "its sql failed: " + cause + "; mend the value, or guard the expression with TRY"}
		}
		if err = cmp.Or(diskErr, err); err != nil {
			return fmt.Errorf("the sql of table %s: %w", t.Name, engine.Explain(err))
		}
		return nil
	})
	lines, err := file.Since(0)
	w.fail(err)
	return source.Unit{Name: sqlUnit, Change: source.Whole, Bytes: lines.Size(), Open: func(ctx context.Context) (source.Reader, error) {
		return textrows.Declared(t.Table).Open(ctx, lines, source.Receipt{Ignored: result.ignored}), nil
	}}
}

// coming defines an input as it will stand after this cycle.
func (w *Work) coming(in lineage.Input) string {
	t := w.named[in.Table.Name]
	v := vars{"columns": columnList(catalog.Names(t.Columns)), "leavers": t.publication.leavers()}
	if in.History {
		return render("coming_versions", v, w.historyVars(t), t.vars)
	}
	return render("coming_rows", v, t.vars)
}
