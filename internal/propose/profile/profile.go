// Package profile tallies how a column's cells are spelled, in constant memory, and says which types could hold them.
package profile

import (
	"bytes"
	"math"
	"regexp"
	"slices"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/cell"
)

// class is what a cell looks like.
type class uint8

const (
	other class = iota
	number
	truth
	moment
	clock
	uuid
	document
	shortDate // with a year of two digits
	classes
)

// surelyText is how many cells of no class end the search for a type.
const surelyText = 1000

// Markers are the spellings that exports use for a missing value.
var Markers = [...]string{`\N`, "NULL", "null", "Null", "(null)", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NaT", "<NA>", "None", "-", "?", "."}

// Place is a cell, and where it is.
type Place struct {
	Text, File string
	Line       int64
}

// Column is the tally of a column. Its zero value is empty, and a copy is independent.
type Column struct {
	counts  [classes]int64
	first   [classes]Place
	markers [len(Markers)]int64

	numbers      numbers
	truths       [2]bool
	spelledTruth bool // true or false, in full
	hasClock     bool
	hasZone      bool
	longest      int
	spaced       bool
}

// Add tallies a cell.
func (c *Column) Add(raw []byte, file string, line int64) {
	text := cell.Trim(raw)
	if len(text) == 0 {
		return
	}
	if len(text) <= len("(null)") && !isDigit(text[0]) {
		if i := slices.IndexFunc(Markers[:], func(m string) bool { return m == string(text) }); i >= 0 {
			c.markers[i]++
			return
		}
	}
	c.longest = max(c.longest, len(text))
	c.spaced = c.spaced || bytes.IndexByte(raw, ' ') >= 0
	class := other
	if c.counts[other] < surelyText {
		class = c.classify(text)
	}
	if c.counts[class]++; c.counts[class] == 1 {
		const enough = 80
		c.first[class] = Place{string(text[:min(len(text), enough)]), file, line}
	}
}

var (
	booleans   = cell.Parser{Type: catalog.Type{Kind: catalog.Boolean}}
	instants   = cell.Parser{Type: catalog.Type{Kind: catalog.TimestampTZ}}
	times      = cell.Parser{Type: catalog.Type{Kind: catalog.Time}}
	uuids      = cell.Parser{Type: catalog.Type{Kind: catalog.UUID}}
	shortDates = regexp.MustCompile(`^\d\d?[./-](\d\d?|[A-Za-z]{3})[./-]\d\d( \d\d?:\d\d.*)?$`)
)

func reads(p *cell.Parser, text []byte, reading cell.Reading) bool {
	_, why := p.Parse(text, reading)
	return why == ""
}

func (c *Column) classify(text []byte) class {
	if c.numbers.add(text) {
		return number
	}
	if value, why := booleans.Parse(text, cell.Unsettled); why == "" {
		c.truths[value.Low] = true
		c.spelledTruth = c.spelledTruth || len(text) >= len("true")
		return truth
	}
	colon := bytes.IndexByte(text, ':')
	switch {
	case reads(&instants, text, cell.DayFirst) || reads(&instants, text, cell.MonthFirst):
		if colon >= 0 {
			c.hasClock = true
			c.hasZone = c.hasZone || bytes.ContainsAny(text[colon:], "+-ZzTt")
		}
		return moment
	case colon > 0 && reads(&times, text, cell.Unsettled):
		return clock
	case len(text) == 36 && reads(&uuids, text, cell.Unsettled):
		return uuid
	case (text[0] == '{' || text[0] == '[') && cell.CheckJSON(text) == "":
		return document
	case isDigit(text[0]) && shortDates.Match(text):
		return shortDate
	}
	return other
}

// Values counts the cells that are neither blank nor a marker.
func (c *Column) Values() (n int64) {
	for _, count := range c.counts {
		n += count
	}
	return n
}

// Marked counts the cells that hold one of Markers.
func (c *Column) Marked(marker string) int64 { return c.markers[slices.Index(Markers[:], marker)] }

// Longest is the length of the longest value, in bytes.
func (c *Column) Longest() int { return c.longest }

// Spaced reports whether some cell has a space.
func (c *Column) Spaced() bool { return c.spaced }

// IsCode reports whether the column has digits that a number would not keep, such as 007.
func (c *Column) IsCode() bool { return c.numbers.code != "" }

// numbers is the tally of the cells that are numbers.
type numbers struct {
	whole, scale int  // the most digits before and after the mark
	digits       int  // the most that are significant
	fractional   bool // some fraction is not zero
	threePlaces  bool // 1.234 has three places, or none
	floating     bool // an exponent, or an infinity
	pastOne      bool // not only 0 and 1
	code         string
}

var (
	doubles      = cell.Parser{Type: catalog.Type{Kind: catalog.Double}}
	plainBigints = cell.Plain(catalog.Type{Kind: catalog.Bigint})
)

// add tallies a cell if it is a number.
func (n *numbers) add(text []byte) bool {
	if value, ok := plainBigints(text); ok {
		digits := len(bytes.TrimPrefix(text, []byte("-")))
		n.whole, n.digits, n.pastOne = max(n.whole, digits), max(n.digits, digits), n.pastOne || value.Low > 1
		return true
	}
	reading, ambiguous := cell.Evidence(catalog.Double, text)
	value, why := doubles.Parse(text, reading)
	exponent := bytes.IndexAny(text, "eE")
	if why != "" || exponent >= 0 && !bytes.ContainsAny(text, ".,+-") { // 12E3 is a code
		return false
	}
	n.pastOne = true
	if exponent >= 0 || math.IsInf(math.Float64frombits(value.Low), 0) || math.IsNaN(math.Float64frombits(value.Low)) {
		n.floating = true
		return true
	}
	mark := "."
	if reading == cell.Comma {
		mark = ","
	}
	whole, fraction, marked := bytes.Cut(text, []byte(mark))
	if ambiguous {
		whole, fraction, n.threePlaces = text, nil, true
	}
	const phoneDigits = 7
	unsigned, wholeDigits := bytes.TrimLeft(whole, "+-"), countDigits(whole)
	if n.code == "" && (len(unsigned) > 1 && unsigned[0] == '0' || text[0] == '+' && !marked && wholeDigits >= phoneDigits) {
		n.code = string(text)
	}
	n.whole, n.scale = max(n.whole, wholeDigits), max(n.scale, len(fraction))
	n.digits = max(n.digits, countDigits(bytes.Trim(text, "+-0.,")))
	n.fractional = n.fractional || len(bytes.Trim(fraction, "0")) > 0
	return true
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func countDigits(text []byte) (n int) {
	for _, c := range text {
		if isDigit(c) {
			n++
		}
	}
	return n
}
