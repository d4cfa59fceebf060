package refresh

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/source"
)

// What the world's work costs, on the fake clock.
const (
	probeTime = 10 * time.Millisecond
	rowTime   = time.Millisecond
	rowBytes  = 16 << 10 // so that a block of low priority is 1,024 rows
)

// world is a project whose sources are counts of changed rows.
type world struct {
	*testing.T
	*Refresher
	cat    *catalog.Catalog
	inputs map[string][]string
	shared Turns

	lock    sync.Mutex
	pending map[string]int
	down    map[string]bool
	hung    map[string]bool
	probes  int
	cycles  []string // each as "table:rows"
}

// inWorld runs a test on a fake clock. A table is given as "name source settings...", where a source of = makes it read the table before.
func inWorld(t *testing.T, tables []string, test func(*world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t, pending: map[string]int{}, down: map[string]bool{}, hung: map[string]bool{}}
		w.declare(t, tables...)
		registry, _ := NewRegistry(nil)
		w.Refresher = New(w, &w.shared, registry, slog.New(slog.DiscardHandler))
		defer w.Close()
		test(w)
	})
}

func (w *world) declare(tb testing.TB, tables ...string) {
	w.cat, w.inputs = &catalog.Catalog{}, map[string][]string{}
	sources := map[string]*catalog.Source{}
	for i, line := range tables {
		words := strings.SplitN(line+" ", " ", 3)
		t := &catalog.Table{Name: words[0], Refresh: catalog.Refresh{
			Policy: policy(tb, words[2]), Every: 15 * time.Minute, DemandChanges: 1000, DemandQueries: 10, DemandWindow: 5 * time.Minute,
		}}
		if words[1] == "=" {
			w.inputs[t.Name] = []string{w.cat.Tables[i-1].Name}
		} else if t.Source = sources[words[1]]; t.Source == nil {
			t.Source = &catalog.Source{Name: words[1], Database: "sqlite:"}
			sources[words[1]] = t.Source
		}
		if words[1] == "log" {
			t.Changes = catalog.Log
		}
		w.cat.Tables = append(w.cat.Tables, t)
	}
}

func (w *world) Catalog() *catalog.Catalog             { return w.cat }
func (*world) Reach(t *catalog.Table) []*catalog.Table { return []*catalog.Table{t} }

func (*world) Lacks(context.Context, *catalog.Table) ([]*catalog.Table, error) { return nil, nil }

func (w *world) Inputs(t *catalog.Table) (tables []*catalog.Table) {
	for _, name := range w.inputs[t.Name] {
		tables = append(tables, w.cat.Table(name))
	}
	return tables
}

func (w *world) with(change func()) {
	w.lock.Lock()
	defer w.lock.Unlock()
	change()
}

func (w *world) write(table string, rows int) { w.with(func() { w.pending[table] += rows }) }

func pass(ctx context.Context, d time.Duration) error { return sleep(ctx, nil, time.Now().Add(d)) }

// ask gives what a table's source has at the start of the call.
func (w *world) ask(ctx context.Context, table string) (rows int, err error) {
	took := probeTime
	w.with(func() {
		if rows = w.pending[table]; w.down[table] {
			err = errors.New("host db.internal refuses")
		} else if w.hung[table] {
			took = 1000 * time.Hour
		}
	})
	return rows, errors.Join(err, pass(ctx, took))
}

func (w *world) Probe(ctx context.Context, t *catalog.Table, _ float64) (source.Probe, float64, error) {
	w.with(func() { w.probes++ })
	rows, err := w.ask(ctx, t.Name)
	return source.Probe{Known: true, Behind: float64(rows)}, 0, err
}

func (w *world) Load(ctx context.Context, order Order) (result Result, err error) {
	taken, total, most := map[string]int{}, 0, int(order.Bytes/rowBytes)
	var names []string
	for _, name := range order.Tables {
		read := Read{Table: name, Began: time.Now()}
		rows, err := w.ask(ctx, name)
		if err != nil {
			rows, read.Failure = 0, err.Error()
		}
		for left := rows - most; order.Block == nil && left > 0; left -= most {
			result.Rest = append(result.Rest, []string{"tenant"})
		}
		taken[name], read.Changed, read.Partial = min(rows, most), rows > 0, order.Block != nil || rows > most
		total, result.Reads = total+taken[name], append(result.Reads, read)
		names = append(names, fmt.Sprintf("%s:%d", name, taken[name]))
	}
	if total == 0 {
		return result, ctx.Err()
	}
	release, err := w.shared.Take(ctx, order.Deadline, "writer")
	if err != nil {
		return result, err
	}
	defer release()
	if err := pass(ctx, time.Duration(total)*rowTime); err != nil {
		return result, err
	}
	w.with(func() {
		for name, rows := range taken {
			w.pending[name] -= rows
		}
		slices.Sort(names)
		w.cycles = append(w.cycles, strings.Join(names, "+"))
	})
	return result, nil
}

func (w *world) query(tables, session string) Query {
	return Query{Tables: strings.Fields(tables), Shape: "from " + tables, Arrived: time.Now(), Session: policy(w, session)}
}

func (w *world) mustDecide(tables, session string, want Decision) Outcome {
	w.Helper()
	q := w.query(tables, session)
	outcome, err := w.Refresh(w.Context(), q)
	if w.registry.Completed(q); err != nil || outcome.Decision != want {
		w.Errorf("a query of %s under %q: got %+v, %v; want %s", tables, session, outcome, err, want)
	}
	return outcome
}

func (w *world) mustHaveLoaded(want string) {
	w.Helper()
	synctest.Wait()
	w.with(func() {
		w.Helper()
		if got := strings.Join(w.cycles, " "); got != want {
			w.Errorf("the cycles were %q, want %q", got, want)
		}
	})
}

func (w *world) probed() (probes int) {
	w.with(func() { probes = w.probes })
	return probes
}

// schedule starts the scheduler, and waits for its first loads if wait is set.
func (w *world) schedule(wait bool) {
	loaded := make(chan struct{})
	go w.Schedule(w.Context(), func() { close(loaded) })
	if wait {
		<-loaded
	}
}
