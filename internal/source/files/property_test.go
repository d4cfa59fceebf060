package files_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/source/files/filetest"
)

func TestEveryDialectGivesTheSameRows(t *testing.T) {
	for seed := range uint64(120) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			r := rand.New(rand.NewPCG(seed, 1))
			d := newDrop(t, "t.*", filetest.EveryType)
			rows := r.IntN(40)
			if seed%10 == 0 {
				rows += 4500
			}
			data, dialect := filetest.RandomData(r, d.Columns, rows), filetest.RandomDialect(r)
			_, err := filetest.Write(t.Context(), d.path("t"), dialect, data)
			must(t, err)
			result, err := d.load()
			if err != nil || len(result.Rows) != rows {
				t.Fatalf("%+v: got %d rows of %d, and the error %v", dialect, len(result.Rows), rows, err)
			}
			for i, row := range result.Rows {
				for c, want := range data.Rows[i] {
					if row.Cells[c] != cmp.Or(want, filetest.Null) {
						t.Fatalf("%+v: row %d has %q as %s, want %q %s", dialect, i+1, row.Cells[c], d.Columns[c].Name, want, row.Broken)
					}
				}
			}
		})
	}
}

// However lines are damaged, each one that is not blank is given, and the sound ones are whole.
func TestNoLineIsDropped(t *testing.T) {
	damage := []string{`%d,"Split`, `%d,Split,extra`, `%d`, `"%d,Split`, `%d,"Spl"it`, "%d,\xffČČ", `%d,"a""`}
	for seed := range uint64(50) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			r := rand.New(rand.NewPCG(seed, 2))
			lines, want := []string{"id,town"}, []string(nil)
			for line := 2; line < 60; line++ {
				format, row := []string{"%d,Pula", `%d,"Pula"`}[r.IntN(2)], fmt.Sprintf("%d|Pula", line)
				if r.IntN(5) == 0 {
					format, row = damage[r.IntN(len(damage))], "!format"
				}
				lines, want = append(lines, fmt.Sprintf(format, line)), append(want, fmt.Sprintf("%d:%s", line, row))
			}
			d := newDrop(t, "t.csv", towns)
			d.write("t.csv", strings.Join(lines, []string{"\n", "\r\n", "\r"}[r.IntN(3)]))
			d.mustLoad(want...)
		})
	}
}

// However a log is cut into appends, reading it piece by piece gives the rows of reading it once.
func TestAppendsAddUp(t *testing.T) {
	for seed := range uint64(24) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			r := rand.New(rand.NewPCG(seed, 3))
			name, head, format := "t.csv", "id,town\r\n0,Pula\r\n", "%d,\"Köln, \"\"old\"\"\ntown\"\r\n"
			if seed%3 == 0 {
				name, head, format = "t.jsonl", "{\"id\":0,\"town\":\"Pula\"}\n", "{\"id\":%d,\"town\":\"Köln\"}\r\n"
			}
			rest := ""
			for id := range 6 {
				rest += fmt.Sprintf(format, id+1)
			}
			if seed%4 == 1 {
				head, rest = "\xff\xfe"+utf16(head), utf16(rest)
			}
			d := newDrop(t, name, towns)
			d.Changes = catalog.Append
			d.write(name, head)
			rows := d.follow(nil)
			for rest != "" {
				n := 1 + r.IntN(min(len(rest), 50))
				d.add(name, rest[:n])
				rows, rest = d.follow(rows), rest[n:]
			}
			clear(d.known)
			d.mustLoad(show(rows)...)
		})
	}
}
