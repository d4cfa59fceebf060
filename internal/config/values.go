package config

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/cell"
)

// The readers in this file return the zero value, or the fallback, for a node
// that is left out or has a mistake.

// spelling returns a scalar as it is written, whatever type YAML would give it.
func (r *reader) spelling(n *node) (string, bool) {
	if !n.usable() {
		return "", false
	}
	if n.kind != scalar {
		r.errorf(n.at, "%s must be a single value; put it in quotes if the brackets are part of it", subject(n))
		return "", false
	}
	return n.text, true
}

// text is spelling for a value that must not be empty.
func (r *reader) text(n *node) (string, bool) {
	text, ok := r.spelling(n)
	if ok && strings.TrimSpace(text) == "" {
		r.errorf(n.at, "%s has no value; give it one, or remove it", subject(n))
		return "", false
	}
	return text, ok
}

// invalid notes a scalar that is not what its key takes.
func (r *reader) invalid(n *node, remedy string) {
	r.errorf(n.at, "%s cannot be %s; %s", subject(n), quote(n.text), remedy)
}

// choice reads one of a few words, in any case.
func (r *reader) choice(n *node, among ...string) string {
	text, ok := r.text(n)
	if !ok {
		return ""
	}
	if word := strings.ToLower(text); slices.Contains(among, word) {
		return word
	}
	r.errorf(n.at, "%s cannot be %s%s", subject(n), quote(text), r.choices(text, among))
	return ""
}

func (r *reader) boolean(n *node) bool {
	text, ok := r.text(n)
	if !ok {
		return false
	}
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off":
		return false
	}
	r.invalid(n, "write true or false")
	return false
}

func (r *reader) number(n *node, fallback float64) float64 {
	text, ok := r.text(n)
	if !ok {
		return fallback
	}
	number, ok := catalog.ParseNumber(text)
	if !ok {
		r.invalid(n, "write a number that is 0 or more, like 1 or 2.5")
		return fallback
	}
	return number
}

// share reads a part of a whole, as a fraction or a percentage.
func (r *reader) share(n *node) *float64 {
	text, ok := r.text(n)
	if !ok {
		return nil
	}
	digits, percent := strings.CutSuffix(text, "%")
	share, ok := catalog.ParseNumber(strings.TrimSpace(digits))
	if percent {
		share /= 100
	}
	if !ok || share > 1 {
		r.invalid(n, "write a share between 0 and 1, like 0.0006 or 0.06%")
		return nil
	}
	return &share
}

func (r *reader) limit(n *node, fallback catalog.Limit) catalog.Limit {
	text, ok := r.text(n)
	if !ok {
		return fallback
	}
	limit, err := catalog.ParseLimit(clip(text))
	if err != nil {
		r.errorf(n.at, "%v", err)
	}
	return limit
}

func (r *reader) duration(n *node, fallback time.Duration) time.Duration {
	text, ok := r.text(n)
	if !ok {
		return fallback
	}
	duration, ok := catalog.ParseDuration(text)
	if !ok {
		r.invalid(n, "write a duration with its unit, like 500ms, 30s, 5m, 1h or 1d")
		return fallback
	}
	return duration
}

func (r *reader) positiveDuration(n *node, fallback time.Duration) time.Duration {
	duration := r.duration(n, fallback)
	if duration == 0 {
		r.invalid(n, "write a duration above zero, like 15m")
	}
	return duration
}

func (r *reader) count(n *node, least, fallback int) int {
	text, ok := r.text(n)
	if !ok {
		return fallback
	}
	count, err := strconv.ParseInt(text, 10, 32)
	if err != nil || int(count) < least {
		r.invalid(n, "write a whole number that is "+strconv.Itoa(least)+" or more")
		return fallback
	}
	return int(count)
}

// size reads a number of bytes.
func (r *reader) size(n *node) int64 {
	text, ok := r.text(n)
	if !ok {
		return 0
	}
	if bytes, ok := catalog.ParseSize(text); ok {
		return bytes
	}
	r.invalid(n, "write a size with its unit, like 512MB or 2GiB")
	return 0
}

func (r *reader) expression(n *node) catalog.Expression {
	sql, ok := r.text(n)
	if !ok {
		return catalog.Expression{}
	}
	return catalog.Expression{SQL: strings.TrimSpace(sql), At: n.at}
}

// timeFormat reads a format in strptime's notation.
func (r *reader) timeFormat(n *node) string {
	format, ok := r.text(n)
	if ok && !strings.Contains(format, "%") {
		r.invalid(n, `write it in strptime's notation, like "%d.%m.%Y" for 31.01.2024`)
		return ""
	}
	if _, err := cell.ParseLayout(format); ok && err != nil {
		r.errorf(n.at, "%v", err)
		return ""
	}
	return format
}
