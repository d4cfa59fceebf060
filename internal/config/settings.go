package config

import (
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // zones must not depend on what the machine has installed
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/suggest"
)

// settingKeys may stand on a source, a table or a tenant.
var settingKeys = []string{"nulls", "format", "delimiter", "encoding", "decimal", "date_format", "timezone", "sheet", "header_row"}

func (r *reader) settings(f fields) catalog.Settings {
	sheet, _ := r.text(f.get("sheet"))
	return catalog.Settings{
		Nulls:      r.nulls(f.get("nulls")),
		Format:     catalog.Format(r.choice(f.get("format"), formats...)),
		Delimiter:  r.delimiter(f.get("delimiter")),
		Encoding:   r.encoding(f.get("encoding")),
		Decimal:    r.decimalMark(f.get("decimal")),
		DateFormat: r.timeFormat(f.get("date_format")),
		Timezone:   r.timezone(f.get("timezone")),
		Sheet:      sheet,
		HeaderRow:  r.headerRow(f.get("header_row")),
	}
}

var formats = []string{
	string(catalog.FormatCSV), string(catalog.FormatTSV), string(catalog.FormatXLSX), string(catalog.FormatJSON),
	string(catalog.FormatJSONLines), string(catalog.FormatParquet), string(catalog.FormatDocument),
}

func (r *reader) nulls(n *node) []string {
	items, ok := r.items(n)
	if !ok {
		return nil
	}
	nulls := make([]string, len(items)) // not nil even if empty: no spelling is null then
	for i, item := range items {
		nulls[i], _ = r.spelling(item)
	}
	return nulls
}

func (r *reader) delimiter(n *node) string {
	text, ok := r.spelling(n)
	switch {
	case !ok:
		return ""
	case text == `\t` || strings.EqualFold(text, "tab"):
		return "\t"
	case utf8.RuneCountInString(text) != 1 || strings.ContainsAny(text, "\"\r\n\x00"):
		r.invalid(n, `write one character in quotes, like ";" or "|", or the word tab`)
		return ""
	}
	return text
}

func (r *reader) decimalMark(n *node) string {
	text, ok := r.spelling(n)
	if ok && text != "." && text != "," {
		r.invalid(n, `write "." or ",", with the quotes`)
		return ""
	}
	return text
}

// encodingSpellings maps spellings that the indexes lack to ones that the file reader knows.
var encodingSpellings = map[string]string{
	"utf8": "utf-8", "utf-8-sig": "utf-8", "utf-8-bom": "utf-8",
	"utf16": "utf-16", "utf16le": "utf-16le", "utf16be": "utf-16be", "utf-16-le": "utf-16le", "utf-16-be": "utf-16be",
	"utf-32le": "utf-32le", "utf-32be": "utf-32be", "utf32le": "utf-32le", "utf32be": "utf-32be", "utf-32-le": "utf-32le", "utf-32-be": "utf-32be",
	"latin-1": "latin1", "latin-2": "latin2", "cp-1252": "windows-1252", "windows1252": "windows-1252", "win1252": "windows-1252",
}

var commonEncodings = []string{
	"utf-8", "utf-16", "utf-16le", "utf-16be", "utf-32le", "utf-32be", "windows-1252", "windows-1250", "windows-1251",
	"latin1", "iso-8859-1", "iso-8859-2", "iso-8859-15", "shift_jis", "gbk", "big5", "euc-kr",
}

// encoding returns a name, in lower case, that the file reader resolves.
func (r *reader) encoding(n *node) string {
	text, ok := r.text(n)
	if !ok {
		return ""
	}
	name := strings.ToLower(strings.TrimSpace(text))
	if usual, ok := encodingSpellings[name]; ok {
		return usual
	}
	if e, err := htmlindex.Get(name); err == nil {
		// The web's index maps some encodings to one that discards all text.
		if canonical, _ := htmlindex.Name(e); canonical != "replacement" {
			return name
		}
	} else if e, err := ianaindex.IANA.Encoding(name); err == nil && e != nil {
		return name
	}
	if near, ok := suggest.Near(name, commonEncodings); ok {
		r.invalid(n, "did you mean "+near+"?")
	} else {
		r.invalid(n, "write the name of an encoding, like utf-8, windows-1252 or shift_jis")
	}
	return ""
}

func (r *reader) timezone(n *node) string {
	name, ok := r.text(n)
	if !ok {
		return ""
	}
	if strings.EqualFold(name, "utc") {
		return "UTC"
	}
	// The machine's own zone would make a load's result depend on where it runs.
	if _, err := time.LoadLocation(name); err != nil || name == "Local" || name == "localtime" {
		r.invalid(n, "write a zone's IANA name, like Europe/Zagreb or UTC")
		return ""
	}
	return name
}

func (r *reader) headerRow(n *node) int {
	text, ok := r.text(n)
	if !ok {
		return 0
	}
	row, err := strconv.ParseInt(text, 10, 32)
	if err != nil || row < 1 {
		r.invalid(n, "write the number of the row that holds the column names, counted from 1")
		return 0
	}
	return int(row)
}
