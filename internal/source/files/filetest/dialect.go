package filetest

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/catalog"
)

// Dialect is one way to write a table. With only its Format set, it is the clean one.
type Dialect struct {
	Format catalog.Format
	Gzip   bool

	Encoding      string // empty for UTF-8
	ByteOrderMark bool
	LineEnd       string
	OpenEnd       bool // the last line has no line end

	Delimiter string
	SepLine   bool
	Trailing  bool // each line ends with a delimiter
	BlankRows bool
	Title     bool // a title above the header, or an object around the array
	QuoteAll  bool // in JSON and workbooks, every value is text

	Reversed    bool // the order of the columns
	LoudHeaders bool // in capitals, with spaces for underscores

	DecimalComma bool
	Thousands    bool
	Padding      bool
	DateLayout   string    // in Go's notation
	Booleans     [2]string // false and true
	Date1904     bool
}

// Formats are those that Write can write.
var Formats = []catalog.Format{
	catalog.FormatCSV, catalog.FormatTSV, catalog.FormatXLSX, catalog.FormatJSON, catalog.FormatJSONLines, catalog.FormatParquet,
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// RandomDialect chooses a dialect. It reads back without settings if the data's
// text fits Windows-1252, one date has a day past 12, and one decimal has two places.
func RandomDialect(r *rand.Rand) Dialect {
	sometimes := func() bool { return r.IntN(3) == 0 }
	d := Dialect{
		Format: pick(r, append([]catalog.Format{catalog.FormatCSV, catalog.FormatCSV, catalog.FormatCSV}, Formats...)...), Gzip: sometimes(),
		Encoding: pick(r, "", "", "windows-1252", "utf-16le", "utf-16be"), LineEnd: pick(r, "\n", "\r\n", "\r"), OpenEnd: sometimes(),
		SepLine: sometimes(), Trailing: sometimes(), BlankRows: sometimes(), Title: sometimes(), QuoteAll: sometimes(),
		Reversed: sometimes(), LoudHeaders: sometimes(), DecimalComma: sometimes(), Thousands: sometimes(), Padding: sometimes(),
		DateLayout: pick(r, "", "02.01.2006", "2/1/2006", "01/02/2006", "2006/01/02", "2 Jan 2006", "January 2, 2006"),
		Booleans:   pick(r, [2]string{}, [2]string{"FALSE", "TRUE"}, [2]string{"0", "1"}, [2]string{"No", "Yes"}, [2]string{"f", "t"}),
		Date1904:   sometimes(),
	}
	d.ByteOrderMark = strings.HasPrefix(d.Encoding, "utf-16") || d.Encoding == "" && sometimes()
	if d.Format == catalog.FormatCSV {
		d.Delimiter = pick(r, ",", ";", "\t", "|")
	}
	return d
}

func (d Dialect) delimiter() string {
	if d.Format == catalog.FormatTSV {
		return "\t"
	}
	return cmp.Or(d.Delimiter, ",")
}

func (d Dialect) lineEnd() string { return cmp.Or(d.LineEnd, "\n") }

func ordered[T any](d Dialect, cells []T) []T {
	if d.Reversed {
		cells = slices.Clone(cells)
		slices.Reverse(cells)
	}
	return cells
}

func (d Dialect) header(data Data) []string {
	names := catalog.Names(data.Columns)
	for i, name := range names {
		if d.LoudHeaders {
			names[i] = strings.ToUpper(strings.ReplaceAll(name, "_", " "))
		}
	}
	return names
}

func isNumber(t catalog.Type) bool {
	return t.Kind == catalog.Integer || t.Kind == catalog.Bigint || t.Kind == catalog.Decimal || t.Kind == catalog.Double
}

func (d Dialect) spell(t catalog.Type, plain string) string {
	switch {
	case plain == "":
	case isNumber(t):
		return d.spellNumber(plain)
	case t.Kind == catalog.Boolean && plain == "true":
		return cmp.Or(d.Booleans[1], plain)
	case t.Kind == catalog.Boolean:
		return cmp.Or(d.Booleans[0], plain)
	case d.DateLayout != "":
		if moment, ok := parseMoment(t, plain); ok {
			return moment.Format(d.DateLayout) + plain[len("2006-01-02"):]
		}
	}
	return plain
}

func (d Dialect) spellNumber(plain string) string {
	mark, separator := ".", ","
	if d.DecimalComma {
		mark, separator = ",", "."
	}
	text, fraction, hasFraction := strings.Cut(plain, ".")
	if d.Thousands && !strings.Contains(text, "e") {
		for at := len(text) - 3; at > strings.Count(plain[:1], "-"); at -= 3 {
			text = text[:at] + separator + text[at:]
		}
	}
	if hasFraction {
		text += mark + fraction
	}
	if d.Padding {
		return "  " + text + " "
	}
	return text
}
