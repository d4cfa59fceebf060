package workbook

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/nfp"

	"github.com/bulkhead/bulkhead/internal/catalog"
)

// numberFormat is what a cell's style says of the meaning of its number.
type numberFormat struct {
	date, clock bool
	elapsed     bool // hours go on past 24
	zeros       int  // the width to which a format like 00000 fills
}

func (b *book) format(style int) numberFormat {
	f, known := b.formats[style]
	if known {
		return f
	}
	s, err := b.outline.GetStyle(style)
	if err != nil {
		return f
	}
	if f = builtInFormat(s.NumFmt); s.CustomNumFmt != nil {
		f = customFormat(*s.CustomNumFmt)
	}
	b.formats[style] = f
	return f
}

// builtInFormat knows the numbered formats of ECMA-376, with the East Asian and Thai ones.
func builtInFormat(id int) numberFormat {
	within := func(low, high int) bool { return id >= low && id <= high }
	return numberFormat{
		date:    within(14, 17) || id == 22 || within(27, 31) || id == 36 || within(50, 58) || within(71, 74) || id == 77 || id == 81,
		clock:   within(18, 22) || within(32, 35) || within(45, 47) || within(75, 80),
		elapsed: id == 46,
	}
}

func customFormat(code string) (f numberFormat) {
	if strings.Trim(code, "0") == "" {
		return numberFormat{zeros: min(len(code), 40)}
	}
	parser := nfp.NumberFormatParser()
	sections := parser.Parse(code)
	if len(sections) == 0 {
		return f
	}
	months := false
	for _, token := range sections[0].Items {
		letters := strings.ToLower(token.TValue)
		switch token.TType {
		case nfp.TokenTypeElapsedDateTimes:
			f.clock, f.elapsed = true, true
		case nfp.TokenTypeDateTimes:
			f.date = f.date || strings.ContainsAny(letters, "yd")
			f.clock = f.clock || strings.ContainsAny(letters, "hs")
			months = months || strings.HasPrefix(letters, "m")
		}
	}
	f.date = f.date || months && !f.clock
	return f
}

// Serial numbers count days. Without a date's format, only those from 1927 to 2173
// and the very last are taken for dates, so that 2024 or 202401 never is.
const (
	firstBareSerial = 10_000
	lastBareSerial  = 99_999
	lastSerial      = 2_958_465 // 9999-12-31
)

// digitsOnly matches a format like %y%m%d, whose dates a spreadsheet takes for plain numbers.
var digitsOnly = regexp.MustCompile(`^(%[YymdjHMS])+$`)

// spell gives a number's text as the spreadsheet means it, for a column of some
// kind. If its dates are written in digits alone, no plain number is a serial.
func (b *book) spell(c sheetCell, kind catalog.Kind, inDigits bool) string {
	n, err := strconv.ParseFloat(c.value, 64)
	if err != nil {
		return c.value
	}
	f := b.format(c.style)
	if !f.date && !f.clock && !inDigits {
		isDay := kind == catalog.Date || kind == catalog.Timestamp || kind == catalog.TimestampTZ
		f.date, f.clock = isDay && (n >= firstBareSerial && n < lastBareSerial+1 || n == lastSerial), kind == catalog.Time && n < 1
	}
	if (f.date || f.clock) && n >= 0 && n < lastSerial+1 {
		return b.spellSerial(n, f, kind)
	}
	text := withoutNoise(c.value, n, kind == catalog.Double)
	if kind == catalog.Text && len(text) < f.zeros && strings.Trim(text, "0123456789") == "" {
		return strings.Repeat("0", f.zeros-len(text)) + text
	}
	return text
}

func (b *book) spellSerial(serial float64, f numberFormat, kind catalog.Kind) string {
	const day = 86_400_000 // in milliseconds, which is as fine as a spreadsheet keeps time
	total := int64(math.Round(serial * day))
	days, clock := total/day, time.UnixMilli(total%day).UTC().Format("15:04:05.999")
	epoch := time.Date(1899, time.December, 30, 0, 0, 0, 0, time.UTC)
	date := ""
	switch {
	case days == 0 && (!f.date || kind == catalog.Time || !b.date1904):
		return clock
	case f.elapsed:
		return strconv.FormatInt(total/(day/24), 10) + clock[2:]
	case b.date1904:
		days += 1462
	case days == 60: // spreadsheets believe in this day
		date = "1900-02-29"
	case days < 60:
		days++
	}
	if date == "" {
		date = epoch.AddDate(0, 0, int(days)).Format(time.DateOnly)
	}
	if total%day == 0 && (kind == catalog.Date || !f.clock) {
		return date
	}
	return date + " " + clock
}

// withoutNoise gives the 15 digits that a spreadsheet shows of a binary
// fraction. Digits that no spreadsheet would have written are kept, and so are
// a double's, unless they are plainly noise on a short number.
func withoutNoise(text string, n float64, isDouble bool) string {
	if !strings.ContainsAny(text, ".eE") || significantDigits(text) > 17 {
		return text
	}
	shown := strconv.FormatFloat(n, 'e', 14, 64)
	if !isDouble || significantDigits(shown) <= 12 {
		n, _ = strconv.ParseFloat(shown, 64)
	}
	if size := math.Abs(n); size >= 1e15 || size != 0 && size < 1e-20 {
		return strconv.FormatFloat(n, 'E', -1, 64)
	}
	return strconv.FormatFloat(n, 'f', -1, 64)
}

func significantDigits(text string) int {
	if i := strings.IndexAny(text, "eE"); i >= 0 {
		text = text[:i]
	}
	text = strings.Trim(text, "-+0.")
	return len(text) - strings.Count(text, ".")
}
