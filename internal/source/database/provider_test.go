package database

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/source"
	"github.com/bulkhead/bulkhead/internal/source/database/inbox"
)

// slow is a database of one row, which takes a second to copy, and then behaves as its name says.
type slow struct {
	Conn
	*tally
	name string
}

type tally struct {
	sync.Mutex
	open, most int
	tries      map[string]int
}

type slowSnapshot struct {
	Snapshot
	slow
}

func (t *tally) connect(_ context.Context, o Options) (Conn, error) {
	t.Lock()
	defer t.Unlock()
	name := filepath.Base(string(o.URL))
	t.open++
	t.tries[name]++
	t.most = max(t.most, t.open)
	return slow{tally: t, name: name}, nil
}

func (s slow) Close() error {
	s.Lock()
	defer s.Unlock()
	s.open--
	return nil
}

func (slow) Describe(context.Context, string) (*Table, error) {
	return &Table{Columns: []Column{{Name: "n"}}}, nil
}

func (s slow) Snapshot(context.Context) (Snapshot, error) { return slowSnapshot{slow: s}, nil }
func (slowSnapshot) Close() error                         { return nil }

func (s slowSnapshot) Copy(_ context.Context, _ Rows, _ []Column, w io.Writer) error {
	_, err := io.WriteString(w, "1\n")
	time.Sleep(time.Second)
	s.Lock()
	defer s.Unlock()
	switch {
	case s.name == "down", s.name == "flaky" && s.tries[s.name] < 3:
		return Transient(errors.New("the connection broke"))
	case s.name == "denied":
		return errors.New("no privilege")
	case s.name == "garbled":
		panic("index out of range")
	}
	return err
}

func TestTenantsAreReadWithinBoundsAndFailAlone(t *testing.T) {
	var tenants []string
	for _, name := range []string{"a", "b", "denied", "down", "flaky", "garbled", "unset"} {
		tenants = append(tenants, fmt.Sprintf(`%s: {database: "postgres://host/%s"}`, name, strings.Replace(name, "unset", "${BULKHEAD_NO_SUCH_VARIABLE}", 1)))
	}
	cat, err := config.Parse(filepath.Join(t.TempDir(), "bulkhead.yaml"), []byte(`
sources: {s: {parallel: 3, tenant_column: shop, tenants: {`+strings.Join(tenants, ", ")+`}}}
tables: {t: {source: s, columns: {shop: text, n: integer}, fragment: {by: shop}}}`))
	if err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		seen := &tally{tries: map[string]int{}}
		p := New(cat, cat.Sources[0], func(catalog.Secret) (Driver, error) { return seen.connect, nil })
		defer p.Close()
		listing := p.List(t.Context(), source.ForLoad, []source.Request{{Table: cat.Tables[0]}})[0]
		var read []string
		for _, u := range listing.Units {
			read = append(read, fmt.Sprint(u.Name, ":", u.Bytes))
		}
		got := fmt.Sprint(read, len(listing.Failures), seen.most, seen.open, seen.tries)
		if want := "[a/t:2 b/t:2 flaky/t:2] 4 3 0 map[a:1 b:1 denied:1 down:3 flaky:3 garbled:1]"; got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
		known := []source.Known{{Name: "unset/t", Part: "unset", Mark: []byte(`{"database": 1}`)}}
		if _, err := p.Probe(t.Context(), source.Request{Table: cat.Tables[0], Known: known}); !strings.Contains(fmt.Sprint(err), "tenant unset") {
			t.Errorf("a probe of a tenant that cannot be reached gives %v", err)
		}
		if !errors.Is(listing.Failures["unset"], cat.Unconnectable) {
			t.Errorf("a URL that lacks its variable gives %v", listing.Failures["unset"])
		}
	})
}

func TestAQueueThatNoLoadWouldApplyIsEnded(t *testing.T) {
	box, err := inbox.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	f := &follower{box: box, feeds: map[*catalog.Table]*feed{{Name: "t"}: {binding: &binding{definition: "a.b.c"}}}}
	q := box.Begin("t", "a.b.c")
	q.End.Changes = inbox.MaxChanges + 1
	if err := box.Release("t", q.End); err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct {
		more int64
		kept bool
	}{{inbox.MaxChanges, true}, {1, false}} {
		q.End.Changes += step.more
		if f.prune(); (box.Queues["t"] != nil) != step.kept || (box.ResetAfter("t", q.End) == nil) != step.kept {
			t.Errorf("with %d changes waiting, the inbox has %v and %v", q.End.Changes-q.Released, box.Queues, box.Resets)
		}
	}
}
