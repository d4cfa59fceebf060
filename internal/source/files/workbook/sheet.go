package workbook

import (
	"archive/zip"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/xuri/excelize/v2"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/source/files/record"
)

// maxStrings bounds the memory of a workbook's shared text, which has to be held whole.
const maxStrings = 192 << 20

var errLongCell = limitError{record.TooLong("a cell or a row of the workbook")}

// tokens streams the XML of a part, and refuses a token that is past the limit of a cell.
type tokens struct {
	part    io.ReadCloser
	decoder *xml.Decoder
	pending int // bytes read since the last token
}

func openTokens(part *zip.File) (*tokens, error) {
	r, err := part.Open()
	if err != nil {
		return nil, err
	}
	t := &tokens{part: r}
	t.decoder = xml.NewDecoder(t)
	return t, nil
}

func (t *tokens) Read(p []byte) (int, error) {
	if t.pending > 2*record.MaxBytes {
		return 0, errLongCell
	}
	n, err := t.part.Read(p)
	t.pending += n
	return n, err
}

func (t *tokens) next() (xml.Token, error) {
	t.pending = 0
	return t.decoder.RawToken()
}

// content is what a cell or a shared string holds.
type content struct {
	value, formula []byte
	hasValue       bool
	hasFormula     bool
}

// read collects the element that has just started, up to its end. Hints for pronunciation are left out.
func (t *tokens) read(element string, c *content) error {
	*c = content{value: c.value[:0], formula: c.formula[:0]}
	var into *[]byte
	for phonetic := false; ; {
		token, err := t.next()
		if errors.Is(err, io.EOF) {
			return io.ErrUnexpectedEOF
		} else if err != nil {
			return err
		}
		switch token := token.(type) {
		case xml.StartElement:
			switch name := token.Name.Local; {
			case name == "rPh":
				phonetic = true
			case name == "f":
				into, c.hasFormula = &c.formula, true
			case (name == "v" || name == "t") && !phonetic:
				into, c.hasValue = &c.value, true
			}
		case xml.CharData:
			if into == nil {
				continue
			}
			if *into = append(*into, token...); len(*into) > record.MaxBytes {
				return errLongCell
			}
		case xml.EndElement:
			if token.Name.Local == element {
				return nil
			}
			into, phonetic = nil, phonetic && token.Name.Local != "rPh"
		}
	}
}

var escaped = regexp.MustCompile(`(?:_x[0-9A-Fa-f]{4}_)+`)

// unescape restores the characters that XML cannot hold, which a workbook writes like _x000D_.
func unescape(value []byte) string {
	text := string(value)
	if !strings.Contains(text, "_x") {
		return text
	}
	return escaped.ReplaceAllStringFunc(text, func(codes string) string {
		var units []uint16
		for ; codes != ""; codes = codes[len("_x0000_"):] {
			n, _ := strconv.ParseUint(codes[2:6], 16, 16)
			units = append(units, uint16(n))
		}
		return string(utf16.Decode(units))
	})
}

func readStrings(part *zip.File) (all []string, err error) {
	t, err := openTokens(part)
	if err != nil {
		return nil, err
	}
	defer func() { _ = t.part.Close() }() // reading to the end has checked it
	var c content
	for size := 0; size <= maxStrings; {
		token, err := t.next()
		if errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return nil, err
		}
		if start, ok := token.(xml.StartElement); ok && start.Name.Local == "si" {
			if err := t.read("si", &c); err != nil {
				return nil, err
			}
			all, size = append(all, unescape(c.value)), size+len(c.value)+32
		}
	}
	return nil, limitError{fmt.Errorf("the workbook has more distinct text than the limit of %d MiB; send it as CSV", maxStrings>>20)}
}

// valueKind is what a cell holds.
type valueKind uint8

const (
	textValue valueKind = iota
	numberValue
	typedValue // a boolean, or a date in ISO 8601
	errorValue
)

type sheetCell struct {
	column int // from 0
	kind   valueKind
	style  int
	value  string
}

// sheetRow has the cells that are not empty.
type sheetRow struct {
	number int64
	cells  []sheetCell
}

// rows streams a sheet.
type rows struct {
	*tokens
	book    *book
	number  int64 // of the last row
	content content
	closed  bool // the cells' end was seen
}

// next returns the next row that is not empty, using spare for its cells. At the end it has none.
func (r *rows) next(spare []sheetCell) (sheetRow, error) {
	row, column, size := sheetRow{cells: spare[:0]}, -1, 0
	for inRow := false; ; {
		token, err := r.tokens.next()
		switch {
		case errors.Is(err, io.EOF) && (r.closed || r.number == 0):
			return sheetRow{}, nil
		case err != nil:
			return row, damaged(err)
		}
		switch token := token.(type) {
		case xml.StartElement:
			if name := token.Name.Local; !r.closed && (name == "row" && inRow || name == "c" && !inRow) {
				return row, damaged(errors.New("a cell is outside its row"))
			}
			if token.Name.Local == "row" {
				inRow = true
				stated, _ := strconv.ParseInt(attribute(token, "r"), 10, 32)
				r.number, column = max(stated, r.number+1), -1
			} else if token.Name.Local == "c" && !r.closed {
				c, err := r.cell(token, column+1)
				if column, size = c.column, size+len(c.value); err == nil && size > record.MaxBytes {
					err = errLongCell
				}
				if err != nil {
					return row, damaged(err)
				}
				if c.value != "" {
					row.cells = append(row.cells, c)
				}
			}
		case xml.EndElement:
			r.closed = r.closed || token.Name.Local == "sheetData"
			if inRow = inRow && token.Name.Local != "row"; token.Name.Local == "row" && len(row.cells) > 0 {
				row.number = r.number
				return row, nil
			}
		}
	}
}

func attribute(element xml.StartElement, name string) string {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

// cell reads the cell that has just started, which is at least as far right as column.
func (r *rows) cell(start xml.StartElement, column int) (sheetCell, error) {
	c := sheetCell{column: column}
	if name := attribute(start, "r"); name != "" {
		stated, err := excelize.ColumnNameToNumber(strings.TrimRight(name, "0123456789"))
		if err != nil || stated <= column {
			return c, fmt.Errorf("the cell %s is out of place", record.Quote(name))
		}
		c.column = stated - 1
	}
	if style := attribute(start, "s"); style != "" {
		c.style, _ = strconv.Atoi(style)
	}
	if err := r.read("c", &r.content); err != nil {
		return c, err
	}
	value, kind := r.content.value, attribute(start, "t")
	switch {
	case r.content.hasFormula && len(value) == 0 && (kind != "str" || !r.content.hasValue):
		c.kind, c.value = errorValue, "="+string(r.content.formula)
	case len(value) == 0:
	case c.column >= catalog.MaxColumns:
		return c, limitError{record.ErrTooWide}
	case kind == "s":
		i, err := strconv.Atoi(string(value))
		if err != nil || i < 0 || i >= len(r.book.strings) {
			return c, fmt.Errorf("a cell in row %d refers to text that is missing", r.number)
		}
		c.value = r.book.strings[i]
	case kind == "str" || kind == "inlineStr":
		c.value = unescape(value)
	case kind == "b":
		c.kind, c.value = typedValue, strconv.FormatBool(string(value) == "1" || string(value) == "true")
	case kind == "d":
		c.kind, c.value = typedValue, string(value)
	case kind == "e":
		c.kind, c.value = errorValue, string(value)
	default:
		c.kind, c.value = numberValue, string(value)
	}
	return c, nil
}
