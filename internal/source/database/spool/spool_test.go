package spool_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/source"
	"github.com/bulkhead/bulkhead/internal/source/database/spool"
	"github.com/bulkhead/bulkhead/internal/source/files/filetest"
)

func column(name string, kind catalog.Kind) *catalog.Column {
	return &catalog.Column{Name: name, Type: catalog.Type{Kind: kind}}
}

func write(t testing.TB, lines string) *io.SectionReader {
	t.Helper()
	folder := t.TempDir()
	file := spool.Temporary(folder)
	t.Cleanup(func() { _ = file.Close() })
	_, _ = io.WriteString(file, strings.Repeat("withdrawn", 40_000))
	file.Rewind(0)
	if _, err := io.WriteString(file, lines); err != nil {
		t.Fatal(err)
	}
	section, err := file.Since(0)
	if left, _ := os.ReadDir(folder); err != nil || len(left) > 0 {
		t.Fatalf("error %v, and the folder has %v", err, left)
	}
	return section
}

func read(t *testing.T, table *catalog.Table, layout *spool.Layout, lines string) (rows []string) {
	t.Helper()
	section := write(t, lines)
	result, err := filetest.Read(t.Context(), table, source.Unit{Open: func(ctx context.Context) (source.Reader, error) {
		return layout.Open(ctx, section, source.Receipt{}), nil
	}})
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range result.Rows {
		rows = append(rows, row.String())
	}
	return rows
}

func TestAnyTextComesBack(t *testing.T) {
	table := &catalog.Table{Columns: []*catalog.Column{column("a", catalog.Text), column("b", catalog.Text)}}
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"", `\`, "N", `\N`, "\t", "\n", "\r", "é", "\x00", "word"}
	var lines []byte
	var want []string
	for i := range 10_000 {
		text := pieces[random.IntN(len(pieces))] + pieces[random.IntN(len(pieces))]
		if i == 5000 {
			text = strings.Repeat("long\n", 1<<20)
		}
		lines, want = spool.AppendRow(lines, [][]byte{[]byte(text), nil}), append(want, text+"|"+filetest.Null)
	}
	got := read(t, table, spool.Declared(table), string(lines))
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("%d rows came back, and differ from the %d written", len(got), len(want))
	}
}

func TestValuesAreReadStrictly(t *testing.T) {
	for _, c := range []struct {
		kind       catalog.Kind
		text, want string
	}{
		{catalog.Boolean, "t", "true"}, {catalog.Boolean, "0", "false"}, {catalog.Boolean, "2", "!2"},
		{catalog.Integer, "1.5", "!1.5"}, {catalog.Integer, "", "!"}, {catalog.Integer, "1,234", "!1,234"}, {catalog.Integer, "4000000000", "!4000000000"},
		{catalog.Double, "1e-07", "1e-07"}, {catalog.Double, "1,234", "!1,234"}, {catalog.Date, "0000-00-00", "!0000-00-00"},
		{catalog.Timestamp, "1969-12-31 23:59:59.25", "1969-12-31 23:59:59.25"},
		{catalog.Timestamp, "2024-01-31 09:30:00.2x", "!2024-01-31 09:30:00.2x"},
		{catalog.Timestamp, "2024-01-31 09:30:00.1234567", "!2024-01-31 09:30:00.1234567"},
		{catalog.TimestampTZ, "2024-01-31 09:30:00.000001+00", "2024-01-31 09:30:00.000001+00"},
		{catalog.TimestampTZ, "2024-01-31 09:30:00+01", "2024-01-31 08:30:00+00"},
		{catalog.JSON, "{", "!{"}, {catalog.Blob, `\\x00ff`, `\x00ff`}, {catalog.Text, "a\xff", `!a\xff`},
	} {
		table := &catalog.Table{Columns: []*catalog.Column{column("a", c.kind)}}
		if got := read(t, table, spool.Declared(table), c.text+"\n"); !strings.EqualFold(got[0], c.want) {
			t.Errorf("%q as %s is %q, want %q", c.text, catalog.KindNames[c.kind], got[0], c.want)
		}
	}
}

func TestSettingsApplyToTextAlone(t *testing.T) {
	table := &catalog.Table{Columns: []*catalog.Column{
		column("shop", catalog.Integer), column("typed", catalog.Double), column("spelled", catalog.Double),
		column("day", catalog.Date), column("tag", catalog.Date), column("extra", catalog.Text), column("loud", catalog.Text),
	}}
	table.Columns[0].FromPath, table.Columns[4].From, table.Columns[5].Optional = true, []string{"Tag", "Datum"}, true
	table.Columns[6].Expr.SQL = "upper(note) || shop"
	plan, err := spool.NewPlan(t.Context(), table)
	if err != nil {
		t.Fatal(err)
	}
	columns := []spool.Column{{Name: "unused"}, {Name: "typed", Kind: catalog.Decimal}, {Name: "Spelled"}, {Name: "day", Kind: catalog.Date}, {Name: "datum"}, {Name: "note"}}
	layout, err := plan.Bind(columns, catalog.Settings{Decimal: ",", DateFormat: "%d.%m.%Y", Nulls: []string{"NA"}}, "7")
	if err != nil {
		t.Fatal(err)
	}
	got := read(t, table, layout, "1.234\t1.234\t2024-01-31\t01.02.2024\tab\n\\N\tNA\t\\N\tNA\tNA\n\\N\t\\N\t\\N\t\\N\t\xff\n")
	want := []string{"7|1.234|1234.0|2024-01-31|2024-02-01|∅|AB7", "7|∅|∅|∅|∅|∅|∅", "7|∅|∅|∅|∅|∅|!"}
	if !slices.Equal(got, want) || !slices.Equal(layout.Ignored(), []string{"unused"}) {
		t.Errorf("got %q, ignoring %q; want %q", got, layout.Ignored(), want)
	}
	if _, err := plan.Bind(columns[:5], catalog.Settings{}, "7"); err == nil || !strings.Contains(err.Error(), `"note", which the expr of loud uses, is missing`) {
		t.Errorf("without a column that an expr uses: %v", err)
	}
}

func BenchmarkRead(b *testing.B) {
	table := &catalog.Table{Columns: []*catalog.Column{
		column("id", catalog.Bigint), column("name", catalog.Text), column("day", catalog.Date),
		column("at", catalog.TimestampTZ), column("paid", catalog.Boolean), column("weight", catalog.Double),
	}}
	var lines strings.Builder
	for i := range 200_000 {
		fmt.Fprintf(&lines, "%d\tcustomer %d\t2024-01-31\t2024-01-31 09:30:00.123456+00\tt\t%d.25\n", i, i, i)
	}
	section, batch := write(b, lines.String()), source.NewBatch(table)
	b.SetBytes(section.Size())
	for b.Loop() {
		for reader := spool.Declared(table).Open(b.Context(), section, source.Receipt{}); reader.Next(batch) == nil; {
		}
	}
}
