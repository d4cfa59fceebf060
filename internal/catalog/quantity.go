package catalog

import (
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
