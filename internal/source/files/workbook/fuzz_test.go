package workbook

import (
	"encoding/xml"
	"io"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/bulkhead/bulkhead/internal/catalog"
)

// A sheet's rows and cells come in order, and every number has a spelling.
func FuzzSheet(f *testing.F) {
	f.Add(`<sheetData><row r="2"><c r="B2" s="1"><v>45322.5</v></c><c t="s"><v>0</v></c></row></sheetData>`, "d/m/yy h:mm")
	f.Add(`<row><c t="inlineStr"><is><t>a_x000D_</t></is></c><c s="1"><f>1</f><v>1e-3</v></c></row>`, `[h]:mm;"x"`)
	outline := excelize.NewFile()
	f.Fuzz(func(t *testing.T, content, format string) {
		b := &book{outline: outline, strings: []string{"x"}, formats: map[int]numberFormat{1: customFormat(format)}}
		r := rows{tokens: &tokens{part: io.NopCloser(strings.NewReader(content))}, book: b}
		r.decoder = xml.NewDecoder(r.tokens)
		for last := int64(0); ; {
			row, err := r.next(nil)
			if err != nil || len(row.cells) == 0 {
				return
			}
			for i, c := range row.cells {
				if row.number <= last || i > 0 && c.column <= row.cells[i-1].column || b.spell(c, catalog.Timestamp, false) == "" {
					t.Fatalf("after row %d came %+v", last, row)
				}
			}
			last = row.number
		}
	})
}
