// Package workbook reads rows from a sheet of an XLSX workbook.
//
// Excelize reads the list of sheets, the date system and the styles. The cells
// are streamed here, because its row iterator tells neither a cell's type nor
// its style, and takes a damaged sheet for a shorter one.
package workbook

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/source/files/record"
)

// Options say what is known of a workbook before it is read.
type Options struct {
	Fields     *record.Fields
	Sheet      string // empty to detect it
	HeaderRow  int    // 0 to detect it
	Table      string // the name that picks one of several sheets
	DateFormat string // for the fields that have no format
}

// Decoder reads one sheet.
type Decoder struct {
	book     *book
	fields   []record.Field
	inDigits []bool // for each field, whether its dates are written in digits alone
	table    *table
	takers   [][]int // for each column under the header, its fields
	spare    []sheetCell
	budget   int64 // bytes of text that may yet be given
	summary  record.Summary
}

// table is a sheet whose header has been looked for.
type table struct {
	sheet
	rows       *rows
	header     []string
	headerLine int64
	ahead      []sheetRow // read in looking, and not yet given
	score      int
	enough     bool
	notices    []string
}

// Open finds the sheet and its header.
func Open(from io.ReaderAt, size int64, o Options) (_ *Decoder, err error) {
	defer survive(&err)
	d := &Decoder{fields: o.Fields.List, budget: max(record.Large, size*record.MaxExpansion)}
	for _, f := range d.fields {
		d.inDigits = append(d.inDigits, digitsOnly.MatchString(cmp.Or(f.Format, o.DateFormat)) && (f.Format != "" || f.Type.Kind != catalog.Time))
	}
	if d.book, err = openBook(from, size); err != nil {
		return nil, err
	}
	if d.table, err = d.book.choose(o); err != nil {
		return nil, err
	}
	binding, err := o.Fields.Bind(d.table.header)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("in the sheet %s, %w", record.Quote(d.table.name), err), d.Close())
	}
	d.summary = record.Summary{Ignored: binding.Ignored, Sheet: d.table.name, Letters: make([]string, len(d.fields)), Detected: map[string]string{}}
	d.summary.Notices = d.table.notices
	d.takers = make([][]int, len(d.table.header))
	for f, column := range binding.Columns {
		if column >= 0 {
			d.takers[column] = append(d.takers[column], f)
			d.summary.Letters[f], _ = excelize.ColumnNumberToName(column + 1)
		}
	}
	if o.Sheet == "" {
		d.summary.Detected["sheet"] = d.table.name
	}
	if o.HeaderRow == 0 && d.table.headerLine > 1 {
		d.summary.Detected["header_row"] = strconv.FormatInt(d.table.headerLine, 10)
	}
	return d, nil
}

// survive keeps a workbook that trips a library from ending the other tenants' load.
func survive(err *error) {
	if p := recover(); p != nil {
		*err = damaged(fmt.Errorf("%v", p))
	}
}

// choose picks the sheet that is set, or else the one visible sheet that has the table's columns.
func (b *book) choose(o Options) (*table, error) {
	var names, fitting []string
	for _, s := range b.sheets {
		if o.Sheet != "" && strings.EqualFold(strings.TrimSpace(s.name), strings.TrimSpace(o.Sheet)) {
			return b.look(s, o)
		}
		names = append(names, s.name)
	}
	if o.Sheet != "" {
		return nil, fmt.Errorf("the workbook has no sheet %s; it has %s; rename one, or correct sheet", record.Quote(o.Sheet), record.Listed(names))
	}
	var best, named *table
	for _, s := range b.sheets {
		if s.hidden && len(b.sheets) > 1 {
			continue
		}
		t, err := b.look(s, o)
		switch {
		case err != nil && named != nil:
			continue
		case err != nil:
			return nil, err
		case t.enough && named == nil && record.Key(s.name) == record.Key(o.Table):
			named = t
			continue
		}
		if t.enough {
			fitting = append(fitting, s.name)
		}
		if len(t.header) > 0 && (best == nil || !best.enough && (t.enough || t.score > best.score)) {
			best = t
		}
	}
	switch {
	case named != nil:
		if len(fitting) > 0 {
			named.notices = append(named.notices, fmt.Sprintf("the sheet %s was read, and not %s, where the table's columns are too; set sheet to the one to read",
				record.Quote(named.name), record.Listed(fitting)))
		}
		return named, nil
	case len(fitting) > 1:
		return nil, fmt.Errorf("the sheets %s all have the table's columns; set sheet to the one to read", record.Listed(fitting))
	case best == nil:
		return nil, errors.New("no visible sheet of the workbook has a header; export it again, or set sheet or header_row")
	}
	return best, nil
}

// look reads as far into a sheet as it takes to find its header.
func (b *book) look(s sheet, o Options) (*table, error) {
	tokens, err := openTokens(s.part)
	if err != nil {
		return nil, damaged(err)
	}
	t := &table{sheet: s, rows: &rows{tokens: tokens, book: b}}
	var texts [][]string
	sure := false
	for size := 0; len(texts) < record.HeaderSearch && size < record.MaxBytes && !sure; {
		row, err := t.rows.next(nil)
		if err != nil {
			return nil, err
		}
		if len(row.cells) == 0 {
			break
		}
		if row.number < int64(o.HeaderRow) {
			continue
		}
		text := make([]string, row.cells[len(row.cells)-1].column+1)
		for _, c := range row.cells {
			text[c.column], size = c.value, size+len(c.value)
		}
		texts, t.ahead = append(texts, text), append(t.ahead, row)
		if sure = o.Fields.IsSurelyHeader(text); o.HeaderRow > 0 {
			break
		}
	}
	if len(texts) > 0 {
		var i int
		i, t.score = o.Fields.FindHeader(texts)
		_, t.enough = o.Fields.Score(texts[i])
		t.header, t.headerLine, t.ahead = texts[i], t.ahead[i].number, t.ahead[i+1:]
		t.notices = o.Fields.NoticeRowsAbove(texts, i, t.headerLine)
	}
	return t, nil
}

// Cut fills the block with rows and their cells.
func (d *Decoder) Cut(b *record.Block) (err error) {
	defer survive(&err)
	for !b.Full() {
		var row sheetRow
		if t := d.table; len(t.ahead) > 0 {
			row, t.ahead = t.ahead[0], t.ahead[1:]
		} else if row, err = t.rows.next(d.spare); err != nil {
			return err
		}
		if len(row.cells) == 0 {
			break
		}
		d.spare = row.cells
		if slices.ContainsFunc(row.cells, func(c sheetCell) bool { return c.column < len(d.takers) && strings.TrimSpace(c.value) != "" }) {
			d.add(b, row)
		}
	}
	b.Progress = min(1, float64(d.table.rows.decoder.InputOffset())/float64(d.table.part.UncompressedSize64))
	if d.budget -= int64(len(b.Bytes)); d.budget < 0 {
		return record.ErrExpands
	}
	return nil
}

func (d *Decoder) add(b *record.Block, row sheetRow) {
	i := b.AddRow(row.number, nil)
	b.Blank(i)
	for _, c := range row.cells {
		if c.column >= len(d.takers) {
			break
		}
		for _, f := range d.takers[c.column] {
			switch c.kind {
			case textValue:
				b.Set(f, i, c.value, record.Text)
			case numberValue:
				text, kind := d.book.spell(c, d.fields[f].Type.Kind, d.inDigits[f]), record.Native
				if d.fields[f].Type.Kind == catalog.Text && strings.Contains(text, "E+") {
					kind = record.Rounded
				}
				b.Set(f, i, text, kind)
			case typedValue:
				b.Set(f, i, c.value, record.Native)
			case errorValue:
				b.Set(f, i, c.value, record.Faulty)
			}
		}
	}
}

// Split has nothing left to do.
func (d *Decoder) Split(*record.Block) error { return nil }

// Summary says which sheet was read, and where the fields are.
func (d *Decoder) Summary() (record.Summary, error) { return d.summary, nil }

// Close releases the workbook.
func (d *Decoder) Close() error {
	_ = d.table.rows.part.Close() // it only repeats a failure to read
	return d.book.outline.Close()
}
