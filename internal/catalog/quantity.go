package catalog

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var decimalNumber = regexp.MustCompile(`^\+?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)

// ParseNumber reads a finite number that is not negative.
func ParseNumber(text string) (float64, bool) {
	number, err := strconv.ParseFloat(text, 64)
	return number, err == nil && decimalNumber.MatchString(text)
}

// ParseDuration adds days, and PostgreSQL's min, to the units that Go knows.
func ParseDuration(text string) (time.Duration, bool) {
	const day, maxDays = 24 * time.Hour, 100_000
	text = strings.NewReplacer(" ", "", "min", "m").Replace(text)
	if digits, ok := strings.CutSuffix(text, "d"); ok {
		days, ok := ParseNumber(digits)
		return time.Duration(days * float64(day)), ok && days <= maxDays
	}
	duration, err := time.ParseDuration(text)
	return duration, err == nil && duration >= 0
}

// SpellDuration leaves out the units that are zero.
func SpellDuration(d time.Duration) string {
	if d == Off {
		return "off"
	}
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}

var (
	sizeSpelling = regexp.MustCompile(`^([\d.]+) *([kmgt]i?b)$`)
	sizeUnits    = map[string]float64{
		"kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12,
		"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
	}
)

// ParseSize reads a number of bytes, with its unit.
func ParseSize(text string) (int64, bool) {
	m := sizeSpelling.FindStringSubmatch(strings.ToLower(text))
	if m == nil {
		return 0, false
	}
	count, ok := ParseNumber(m[1])
	bytes := count * sizeUnits[m[2]]
	return int64(bytes), ok && bytes >= 1 && bytes < math.MaxInt64
}
