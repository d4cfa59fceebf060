package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"
)

// format writes a project of one kind of file.
type format struct {
	name  string
	share int // of the benchmark's rows, the larger load has one in so many
	write func(b *bench, folder string, rows int) (expected, error)
}

var formats = []format{
	{"CSV", 10, func(_ *bench, folder string, rows int) (expected, error) { return cleanFile.write(folder, rows) }},
	{"gzipped TSV", 10, converted("exam.tsv.gz", copyAs(`FORMAT csv, DELIMITER '\t'`))},
	{"JSON", 10, converted("exam.json", copyAs("FORMAT json, ARRAY true"))},
	{"JSON Lines", 10, converted("exam.jsonl", copyAs("FORMAT json"))},
	{"Parquet", 10, converted("exam.parquet", copyAs("FORMAT parquet"))},
	{"XLSX", 40, converted("exam.xlsx", saveAsWorkbook)},
	{"documents", 500, writeDocuments},
}

// tenTimes compares, for each format, a load with one of a tenth of its rows.
func tenTimes(b *bench) error {
	for _, f := range formats {
		var loads []func() (cost, error)
		rows := b.rows / f.share
		for _, n := range []int{rows, rows / 10} {
			folder := filepath.Join(b.folder, strconv.Itoa(n))
			want, err := f.write(b, folder, n)
			if err != nil {
				return fmt.Errorf("%s: %w", f.name, err)
			}
			loads = append(loads, b.freshLoad(folder, want))
		}
		costs, err := b.inTurns(loads...)
		if err = errors.Join(err, os.RemoveAll(b.folder)); err != nil {
			return fmt.Errorf("%s: %w", f.name, err)
		}
		b.ratio(fmt.Sprintf("Ten times the rows, %s, to %d", f.name, rows), costs[0], costs[1], 12)
	}
	return nil
}

// converter writes the rows of a clean CSV to another file.
type converter func(b *bench, from, to string) error

func converted(name string, convert converter) func(*bench, string, int) (expected, error) {
	return func(b *bench, folder string, rows int) (expected, error) {
		d := cleanFile
		d.from = name
		want, err := d.write(folder, rows)
		if err != nil {
			return want, err
		}
		clean := filepath.Join(folder, "in", cleanFile.from)
		return want, errors.Join(convert(b, clean, filepath.Join(folder, "in", name)), os.Remove(clean))
	}
}

func copyAs(options string) converter {
	return func(b *bench, from, to string) error {
		_, err := b.plainLoad(fmt.Sprintf("COPY (FROM read_csv('%s', header = true, columns = {institution: 'TEXT', %s})) TO '%s' (%s)",
			from, examTypes, to, options))()
		return err
	}
}

func saveAsWorkbook(_ *bench, from, to string) error {
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	book := excelize.NewFile()
	defer book.Close()
	sheet, err := book.NewStreamWriter("Sheet1")
	lines := csv.NewReader(file)
	for row := 1; err == nil; row++ {
		var texts []string
		if texts, err = lines.Read(); err == nil {
			err = sheet.SetRow("A"+strconv.Itoa(row), sheetValues(texts))
		}
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	return errors.Join(sheet.Flush(), book.SaveAs(to))
}

// sheetValues types cells as a spreadsheet does on opening a CSV.
func sheetValues(texts []string) []any {
	values := make([]any, len(texts))
	for i, text := range texts {
		values[i] = text
		if n, err := strconv.ParseFloat(text, 64); err == nil {
			values[i] = n
		} else if moment, err := time.Parse(time.DateTime[:min(len(text), len(time.DateTime))], text); err == nil {
			values[i] = moment
		}
	}
	return values
}

const documentProject = `sources:
  drop: {files: in}
tables:
  letter:
    source: drop
    from: "{institution}/*.txt"
    format: document
    columns: {institution: text, path: text, text: text, modified_at: timestamptz}
    key: [institution, path]
    fragment: {by: [institution]}
`

func writeDocuments(_ *bench, folder string, rows int) (expected, error) {
	for i := range rows {
		path := filepath.Join(folder, "in", tenantName(i%tenants), strconv.Itoa(i)+".txt")
		text := strings.Repeat(fmt.Sprintf("Student %d has passed.\n", i), 100)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o750), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			return expected{}, err
		}
	}
	return expected{rows: rows}, os.WriteFile(filepath.Join(folder, "bulkhead.yaml"), []byte(documentProject), 0o600)
}
