package files_test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/source"
	"github.com/bulkhead/bulkhead/internal/source/files/filetest"
)

const fact = "id bigint, student integer, course integer, grade integer, attempt integer, taken_on date, seen_at timestamp, " +
	"fee decimal(7,2), score decimal(5,2), room text, examiner text, passed boolean"

func factData(d *drop, rows int) filetest.Data {
	r := rand.New(rand.NewPCG(1, 1))
	data := filetest.RandomData(r, d.Columns, rows)
	for _, row := range data.Rows {
		row[3], row[4] = fmt.Sprint(r.IntN(5)), fmt.Sprint(r.IntN(3))
		row[9], row[10] = fmt.Sprint("room-", r.IntN(900)), []string{"Ann Smith", "José Pérez", "Bo Li"}[r.IntN(3)]
	}
	return data
}

// drain reads a unit on one goroutine.
func drain(b *testing.B, unit source.Unit, batch *source.Batch) {
	b.Helper()
	for again := true; again; {
		reader, err := unit.Open(b.Context())
		must(b, err)
		for err == nil {
			err = reader.Next(batch)
		}
		if errors.Is(err, io.EOF) {
			_, err = reader.Finish()
		}
		must(b, reader.Close())
		if again = errors.Is(err, source.ErrAgain); !again {
			must(b, err)
		}
	}
}

func BenchmarkRead(b *testing.B) {
	const rows = 50_000
	for _, c := range []struct {
		name string
		filetest.Dialect
	}{
		{"clean", filetest.Dialect{Format: catalog.FormatCSV}},
		{"quoted", filetest.Dialect{Format: catalog.FormatCSV, QuoteAll: true, LineEnd: "\r\n"}},
		{"german", filetest.Dialect{Format: catalog.FormatCSV, Delimiter: ";", Encoding: "windows-1252", DecimalComma: true, DateLayout: "02.01.2006"}},
		{"gzip", filetest.Dialect{Format: catalog.FormatCSV, Gzip: true}},
		{"jsonl", filetest.Dialect{Format: catalog.FormatJSONLines}},
		{"json", filetest.Dialect{Format: catalog.FormatJSON}},
		{"parquet", filetest.Dialect{Format: catalog.FormatParquet}},
		{"xlsx", filetest.Dialect{Format: catalog.FormatXLSX}},
	} {
		b.Run(c.name, func(b *testing.B) {
			d := newDrop(b, "t.*", fact)
			_, err := filetest.Write(b.Context(), d.path("t"), c.Dialect, factData(d, rows))
			must(b, err)
			batch := source.NewBatch(d.Table)
			b.ReportAllocs()
			for b.Loop() {
				drain(b, d.list().Units[0], batch)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
		})
	}
}

func BenchmarkSmallFiles(b *testing.B) {
	const count = 900
	d := newDrop(b, "*/*.csv", fact)
	data := factData(d, 50)
	for i := range count {
		_, err := filetest.Write(b.Context(), d.path(fmt.Sprintf("%d/%d", i%90, i)), filetest.Dialect{Format: catalog.FormatCSV}, data)
		must(b, err)
	}
	b.Run("read", func(b *testing.B) {
		batch := source.NewBatch(d.Table)
		for b.Loop() {
			for _, unit := range d.list().Units {
				drain(b, unit, batch)
			}
		}
		b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*count), "µs/file")
	})
	b.Run("unchanged", func(b *testing.B) {
		_, err := d.load()
		must(b, err)
		for b.Loop() {
			d.list()
		}
		b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*count), "µs/file")
	})
}
