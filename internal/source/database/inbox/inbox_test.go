package inbox_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/source/database/inbox"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// table is rows of two cells, by origin.
type table map[int64][2]string

// change makes one at random, and applies it.
func (rows table) change(random *rand.Rand) inbox.Change {
	c := inbox.Change{Old: random.Int64N(12), New: random.Int64N(12)}
	row, exists := rows[c.Old]
	if _, taken := rows[c.New]; taken || !exists {
		c.New = c.Old
	}
	delete(rows, c.Old)
	if exists && random.IntN(4) == 0 {
		c.Op = inbox.Delete
		return c
	}
	if exists {
		c.Op = inbox.Update
	}
	cells := []string{inbox.Absent, inbox.Absent}
	for i := range row {
		if exists && random.IntN(2) == 0 {
			c.Partial = true
			continue
		}
		// Some are longer than the file's buffer.
		row[i] = fmt.Sprint(random.Uint32()) + strings.Repeat("x", 300_000*(random.IntN(200)/199))
		cells[i] = row[i]
	}
	rows[c.New], c.Line = row, []byte(strings.Join(cells, "\t")+"\n")
	return c
}

// apply does what staging does with a net.
func (rows table) apply(net *inbox.Net) {
	stored := maps.Clone(rows)
	for _, origin := range net.Replaces {
		delete(rows, origin)
	}
	check(net.Each(func(index int32, c *inbox.Change) error {
		cells, _, origin, err := net.Complete(index)
		row := stored[origin]
		for i := range cells {
			if !cells.Lacks(i) {
				row[i] = string(cells[i])
			}
		}
		rows[c.New] = row
		return err
	}))
}

// Transactions commit and roll back, the process dies before and after saving, and cycles commit or do not.
func TestTheNetEffectIsTheSources(t *testing.T) {
	random, folder := rand.New(rand.NewPCG(7, 7)), t.TempDir()
	box := must(inbox.Open(folder))
	mark := box.Begin("t", "").End
	check(box.Save())
	durable, warehouse := table{}, table{}
	for round := range 150 {
		q, source := box.Queues["t"], maps.Clone(durable)
		for range random.IntN(5) {
			next := maps.Clone(source)
			for range random.IntN(8) {
				check(q.Add(next.change(random)))
			}
			if random.IntN(4) == 0 {
				q.Rollback()
			} else {
				q.Commit()
				source = next
			}
		}
		check(q.Add(inbox.Change{Line: []byte("never\tcommitted\n")}))
		if end := must(q.Seal()); random.IntN(5) > 0 {
			check(box.Save())
			durable = source
			behind := mark
			if random.IntN(2) == 0 {
				warehouse.apply(must(q.Net(mark, end, true)))
				if mark = end; !maps.Equal(warehouse, source) {
					t.Fatalf("round %d: the warehouse differs from the source", round)
				}
			}
			check(box.Release("t", []inbox.Point{mark, behind}[random.IntN(2)]))
			check(box.Save())
		}
		box.Close()
		box = must(inbox.Open(folder))
	}
}

func lines(net *inbox.Net) (all string) {
	check(net.Each(func(_ int32, c *inbox.Change) error {
		all += string(c.Line)
		return nil
	}))
	return all
}

func TestPostponedTransactionsComeAfterTheCut(t *testing.T) {
	box := must(inbox.Open(t.TempDir()))
	defer box.Close()
	q := box.Begin("t", "")
	start := q.End
	for i, line := range []string{"a\n", "late\n", "b\n", "later\n"} {
		if check(q.Add(inbox.Change{New: int64(i), Line: []byte(line)})); i%2 == 0 {
			q.Commit()
		} else {
			check(q.Postpone())
		}
	}
	cut := must(q.Seal())
	if before, after := lines(must(q.Net(start, cut, true))), lines(must(q.Net(cut, q.End, true))); before != "a\nb\n" || after != "late\nlater\n" {
		t.Errorf("before the cut are %q, and after it %q", before, after)
	}
}

func TestRowsWithoutAKeyAreCounted(t *testing.T) {
	box := must(inbox.Open(t.TempDir()))
	defer box.Close()
	q := box.Begin("t", "")
	start := q.End
	insert, remove := inbox.Change{New: 1, Line: []byte("one\n")}, inbox.Change{Op: inbox.Delete, Old: 1}
	for _, c := range []inbox.Change{insert, remove, remove, remove, insert, insert, insert, {Op: inbox.Update, Old: 1, New: 2, Line: []byte("two\n")}} {
		check(q.Add(c))
	}
	q.Commit()
	net := must(q.Net(start, must(q.Seal()), false))
	if got := lines(net); got != "one\none\ntwo\n" || !slices.Equal(net.Replaces, []int64{1, 1}) || net.Deleted != 2 {
		t.Errorf("%q come, %d go, and %d are deleted", got, net.Replaces, net.Deleted)
	}
}

func TestEveryDamagedByteIsNoticed(t *testing.T) {
	folder := t.TempDir()
	box := must(inbox.Open(folder))
	defer box.Close()
	q := box.Begin("t", "")
	start := q.End
	check(q.Add(inbox.Change{New: 1, Line: []byte("one\n")}))
	q.Commit()
	end := must(q.Seal())
	check(box.Save())
	path := must(filepath.Glob(filepath.Join(folder, start.Epoch+"*")))[0]
	sound := must(os.ReadFile(path))
	for i := range sound {
		damaged := slices.Clone(sound)
		damaged[i] ^= 0x40
		check(os.WriteFile(path, damaged, 0o600))
		if _, err := q.Net(start, end, true); !errors.Is(err, inbox.ErrDamaged) {
			t.Errorf("with byte %d damaged: %v", i, err)
		}
	}
}

func BenchmarkOneLargeTransaction(b *testing.B) {
	box := must(inbox.Open(b.TempDir()))
	defer box.Close()
	random, line := rand.New(rand.NewPCG(1, 1)), []byte("1234567\tcustomer 1234567\t2024-01-31\t2024-01-31 09:30:00.123456+00\n")
	q := box.Begin("t", "")
	start := q.End
	for range min(b.N, inbox.MaxChanges) {
		origin := random.Int64()
		check(q.Add(inbox.Change{Op: inbox.Update, Old: origin, New: origin, Line: line}))
	}
	q.Commit()
	end := must(q.Seal())
	check(box.Save())
	check(must(q.Net(start, end, true)).Each(func(int32, *inbox.Change) error { return nil }))
}
