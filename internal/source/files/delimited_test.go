package files_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/catalog"
)

const towns = "id integer, town text"

func TestDialectsGiveTheSameRows(t *testing.T) {
	for name, c := range map[string]struct {
		content string
		line    int // of the first row
	}{
		"plain":                 {"id,town\n1,Split\n2,Köln\n", 2},
		"no last line end":      {"id,town\n1,Split\n2,Köln", 2},
		"CRLF":                  {"id,town\r\n1,Split\r\n2,Köln\r\n", 2},
		"CR":                    {"id,town\r1,Split\r2,Köln\r", 2},
		"mixed line ends":       {"id,town\r\n1,Split\n2,Köln\r", 2},
		"semicolons":            {"id;town\n1;Split\n2;Köln\n", 2},
		"tabs":                  {"id\ttown\n1\tSplit\n2\tKöln\n", 2},
		"bars":                  {"id|town\n1|Split\n2|Köln\n", 2},
		"comma and space":       {"id, town\n1, Split\n2, \"Köln\"\n", 2},
		"spaces here and there": {"id, town, note\n1,\"Split\",\n2,   Köln, \"a,\nb\"\n", 2},
		"sep line":              {"sep=§\nid§town\n1§Split\n2§Köln\n", 3},
		"byte order mark":       {"\ufeff\"id\",town\n1,Split\n2,Köln\n", 2},
		"all quoted":            {"\"id\",\"town\"\n\"1\",\"Split\"\n\"2\",\"Köln\"\n", 2},
		"title rows":            {"Towns, by id\n\"made; today\n\nid;town\n1;Split\n2;Köln\n", 5},
		"blank rows":            {"\nid,town\n1,Split\n2,Köln\n\n,\n  \n\"\",\"\"\n\x1a", 3},
		"trailing everywhere":   {"id,town,\n1,Split,\n2,Köln,\n", 2},
		"trailing in rows":      {"id,town\n1,Split,\n2,Köln,\n", 2},
		"trailing in header":    {"id,town,,\n1,Split\n2,Köln\n", 2},
		"other headers":         {"extra, TOWN ,I_D\nx,Split,1\ny,Köln,2\n", 2},
		"unnamed column":        {",id,town\n0,1,Split\n1,2,Köln\n", 2},
		"padded numbers":        {"id,town\n 1 ,Split\n\u00a02,Köln\n", 2},
		"Windows-1252":          {"id,town\n1,Split\n2,K\xf6ln\n", 2},
		"UTF-16":                {"\xff\xfe" + utf16("id\ttown\r\n1\tSplit\r\n2\tKöln\r\n"), 2},
		"UTF-16 without mark":   {utf16("id,town\n1,Split\n2,Köln\n"), 2},
		"gzip":                  {gzipped(t, "\ufeffid,town\n1,Split\n2,Köln\n"), 2},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDrop(t, "t.csv", towns)
			d.write("t.csv", c.content)
			d.mustLoad(fmt.Sprintf("%d:1|Split", c.line), fmt.Sprintf("%d:2|Köln", c.line+1))
		})
	}
}

func utf16(latin string) string {
	var out []byte
	for _, r := range latin {
		out = append(out, byte(r), 0)
	}
	return string(out)
}

func TestEveryLineIsARowOrAnError(t *testing.T) {
	for name, c := range map[string]struct {
		lines string
		want  []string
	}{
		"wide line":              {"1,Split\n2,Pula,extra\n3,Zadar\n", []string{"2:1|Split", "3:!format", "4:3|Zadar"}},
		"wide line first":        {"2,Pula,extra\n3,Zadar\n", []string{"2:!format", "3:3|Zadar"}},
		"wide line last":         {"1,Split\n2,Pula,extra", []string{"2:1|Split", "3:!format"}},
		"narrow line":            {"1\n2,Pula\n", []string{"2:!format", "3:2|Pula"}},
		"one trailing delimiter": {"1,Split\n2,Pula,\n3,\n", []string{"2:1|Split", "3:2|Pula", "4:3|∅"}},
		"shifted by a delimiter": {"1,a\n2,500,\n,3,\n4,b\n5,c\n", []string{"2:1|a", "3:!format", "4:!format", "5:4|b", "6:5|c"}},
		"CR inside a value":      {"1,Main St\rFlat 2\n2,\"a\rb\"\n", []string{"2:!format", "3:2|a\rb"}},
		"CR between rows":        {"1,a\r2,b\n", []string{"2:1|a", "3:2|b"}},
		"unclosed quote":         {"1,\"Split\n2,Pula\n3,Zadar\n", []string{"2:!format", "3:2|Pula", "4:3|Zadar"}},
		"closed by a later cell": {"1,\"Split\n2,Pula\n3,\"Zadar\"\n", []string{"2:!format", "3:2|Pula", "4:3|Zadar"}},
		"closed too wide":        {"1,\"Split\n2,Pula\n3\",Zadar\n", []string{"2:!format", "3:2|Pula", "4:!3\"|Zadar"}},
		"text after a quote":     {"1,\"Split\" town\n2,Pula\n", []string{"2:!format", "3:2|Pula"}},
		"quote inside a cell":    {"1,5\" disk\n2,6\" disk\n", []string{"2:1|5\" disk", "3:2|6\" disk"}},
		"quoted line ends":       {"1,\"a\r\nb, \"\"c\"\"\n\"\n2, Pula \n", []string{"2:1|a\r\nb, \"c\"\n", "5:2| Pula "}},
		"stray byte in UTF-8":    {"1,Čačak\n2,K\xf6ln\n", []string{"2:1|Čačak", "3:!format"}},
		"files joined":           {"1,Split\nid,town\n\ufeffid,town\n2,Pula\n", []string{"2:1|Split", "3:!format", "4:!format", "5:2|Pula"}},
		"empty key":              {",Split\n2,\"\"\n", []string{"2:∅|Split", "3:2|∅"}},
		"header only":            {"", nil},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDrop(t, "t.csv", towns)
			d.write("t.csv", "id,town\n"+c.lines)
			d.mustLoad(c.want...)
		})
	}
}

func TestBadLinesAmongMany(t *testing.T) {
	const rows, middle = 100_000, 50_000
	for _, bad := range []string{"2,Pula,extra", `2,"Pula`} {
		d := newDrop(t, "t.csv", towns)
		d.write("t.csv", "id,town\r\n"+strings.Repeat("1,Split\r\n", middle-2)+bad+"\r\n"+strings.Repeat("1,Split\r\n", rows-middle+1))
		result, err := d.load()
		must(t, err)
		if len(result.Rows) != rows {
			t.Fatalf("got %d rows, want %d", len(result.Rows), rows)
		}
		for i, row := range result.Rows {
			if row.Line != int64(i+2) || (row.Line == middle) != (row.Text == bad) || row.Line != middle && row.String() != "1|Split" {
				t.Fatalf("row %d is %+v", i, row)
			}
		}
	}
}

func TestTwoStrayQuotesAreNoticed(t *testing.T) {
	d := newDrop(t, "t.csv", towns)
	d.write("t.csv", "id,town\n1,\"Split\n2,Pula\n3,Zadar\"\n")
	result := d.mustLoad("2:1|Split\n2,Pula\n3,Zadar")
	mustMention(t, strings.Join(result.Notices, ""), "line 2", "line 4", "stray quotes")
}

func TestRowsAboveTheHeaderAreNoticed(t *testing.T) {
	d := newDrop(t, "t.csv", towns)
	d.write("t.csv", "1,Split\n2,Pula\nid,town\n")
	mustMention(t, strings.Join(d.mustLoad().Notices, ""), "2 full rows", "line 3")
}

func TestOneColumnWithDecimalCommas(t *testing.T) {
	d := newDrop(t, "t.csv", "fee decimal(5,2)")
	d.write("t.csv", "fee\n1,5\n")
	mustMention(t, d.mustLoad("2:!format").Rows[0].Broken, "set delimiter")
	d.Settings.Delimiter = ";"
	d.mustLoad("2:1.50")
}

func TestTabsNeedNoQuoting(t *testing.T) {
	d := newDrop(t, "t.tsv", towns)
	d.write("t.tsv", "id\ttown\n1\t\"Old\" Split\n2\t\"a\tb\"\n")
	d.mustLoad("2:1|\"Old\" Split", "3:2|a\tb")
}

func TestFilesThatFail(t *testing.T) {
	whole := gzipped(t, "id,town\n"+strings.Repeat("1,Split\n", 1000))
	for name, c := range map[string]struct {
		content string
		words   []string
	}{
		"zero bytes":     {"", []string{"zero bytes"}},
		"blank":          {"\n\n", []string{"no header"}},
		"missing column": {"id,twon,x\n1,a,b\n", []string{`"town"`, `is it "twon"?`, `"id", "twon", "x"`, "optional"}},
		"no header":      {"1,Split\n2,Pula\n", []string{`"id" and "town" are missing`}},
		"two headers":    {"id,town,Town\n1,a,b\n", []string{`"town" (column 2)`, `"Town" (column 3)`}},
		"old workbook":   {"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", []string{".xls", "Save As"}},
		"cut gzip":       {whole[:len(whole)-9], []string{"gzip", "damaged"}},
		"binary":         {"\x7fELF\x02\x01\x00\x00\x00", []string{"not text"}},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDrop(t, "t.csv", towns)
			d.write("t.csv", c.content)
			d.mustFail(c.words...)
		})
	}
}

func TestSettingsAreObeyed(t *testing.T) {
	d := newDrop(t, "t.csv", "id integer, town text, day date, at timestamptz, note text")
	d.Source.Settings = catalog.Settings{Nulls: []string{"NA", "-1"}, Encoding: "windows-1250", Timezone: "Europe/Zagreb"}
	d.Settings = catalog.Settings{Delimiter: "~", HeaderRow: 2, DateFormat: "%m.%d.%y"}
	d.Column("town").From = []string{"Town", "Grad"}
	d.Column("note").Optional = true
	d.write("t.csv", "id~Town~day~at\nid~grad~day~at~x\n1~\xc8a\xe8ak~01.02.24~07.01.24 12:00~\n-1~~ NA ~2024-01-01T00:00Z~\n")
	result := d.mustLoad("3:1|Čačak|2024-01-02|2024-07-01 10:00:00+00|∅", "4:∅||∅|2024-01-01 00:00:00+00|∅")
	mustEqual(t, result.Ignored, "x")
	if len(result.Detected) > 0 {
		t.Fatalf("detected %v, though all was set", result.Detected)
	}
}

func TestTypesAreStrict(t *testing.T) {
	d := newDrop(t, "t.csv", "code text, n integer, amount decimal(19,2), day date, doc json, raw blob")
	d.write("t.csv", `code,n,amount,day,doc,raw
007,2.0,12345678901234567.89,2024-02-29,[1],\x00ff
x,1.5,0.125,2024-02-30,{,\xz
x,0x1F,-3,,,ab
x,1_000,,,,
`)
	d.mustLoad(`2:007|2|12345678901234567.89|2024-02-29|[1]|\x00ff`, `3:x|!1.5|!0.125|!2024-02-30|!{|!\xz`,
		`4:x|!0x1F|-3.00|∅|∅|\x6162`, "5:x|!1_000|∅|∅|∅|∅")
}

func TestCSVSpectrum(t *testing.T) {
	answers, _ := filepath.Glob("../../../../shared/data/csv-spectrum/*.json")
	if len(answers) == 0 {
		t.Skip("the csv-spectrum files are not there")
	}
	for _, answer := range answers {
		t.Run(filepath.Base(answer), func(t *testing.T) {
			data, err := os.ReadFile(answer)
			must(t, err)
			var want []map[string]string
			must(t, json.Unmarshal(data, &want))
			names := slices.Sorted(maps.Keys(want[0]))
			d := newDrop(t, strings.TrimSuffix(filepath.Base(answer), "json")+"csv", strings.Join(names, " text, ")+" text")
			d.Source.Folder, d.Settings.Nulls = filepath.Dir(answer), []string{}
			result, err := d.load()
			must(t, err)
			got := make([]map[string]string, len(result.Rows))
			for i, row := range result.Rows {
				got[i] = map[string]string{}
				for c, name := range names {
					got[i][name] = row.Cells[c]
				}
			}
			if !slices.EqualFunc(got, want, maps.Equal) {
				t.Fatalf("got %q, want %q", got, want)
			}
		})
	}
}
