package files_test

import (
	"testing"
	"unicode/utf8"
)

// The decoders' own targets go deeper. This one covers what lies between them: sniffing, encodings, detection and typing.
func FuzzFile(f *testing.F) {
	for _, seed := range []string{
		"id;town;day;fee\n1;K\xf6ln;25/04/2024;1.234,5\n", "\xff\xfe" + utf16("id,town\n1,a"), gzipped(f, "id,town\n1,\"a\n"),
		`{"rows": [{"id": 1, "town": "a", "day": "1.2.2024", "fee": 1e2}]}`,
		workbook(f, "", textRow("id", "town")+`<row><c s="1"><v>1</v></c></row>`),
	} {
		f.Add(seed, seed[0] == '{')
	}
	f.Fuzz(func(t *testing.T, content string, isJSON bool) {
		d := newDrop(t, "t.*", "id integer, town text, day timestamp, fee decimal(7,3)")
		d.Columns[2].Optional, d.Columns[3].Optional = true, true
		d.write(map[bool]string{false: "t.csv", true: "t.json"}[isJSON], content)
		result, err := d.load()
		if err != nil {
			return
		}
		var last int64
		for _, row := range result.Rows {
			if row.Line <= last || !utf8.ValidString(row.String()+row.Text) {
				t.Fatalf("after line %d came %+v", last, row)
			}
			last = row.Line
		}
	})
}
