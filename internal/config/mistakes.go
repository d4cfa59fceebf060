package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/suggest"
)

const (
	maxShown = 20 // mistakes that are reported
	// maxNoted bounds the work spent on a hopeless file. It is well above maxShown
	// because mistakes are not found in the order of the file.
	maxNoted  = 200
	maxQuoted = 80 // characters of the user's text in a message
	maxListed = 20 // choices in a message
)

// mistakes collects what is wrong with a file.
type mistakes struct {
	found []catalog.Error
	noted int // repeats included
}

func (m *mistakes) full() bool { return m.noted >= maxNoted }

// errorf notes a mistake. It is kept once, however many aliases lead to it.
func (m *mistakes) errorf(at catalog.Position, format string, args ...any) {
	if m.full() {
		return
	}
	m.noted++
	if e := (catalog.Error{At: at, Message: fmt.Sprintf(format, args...)}); !slices.Contains(m.found, e) {
		m.found = append(m.found, e)
	}
}

// choices ends a message about an unknown word with its near spelling, or else with what is known.
func (m *mistakes) choices(word string, among []string) string {
	if m.full() {
		return ""
	}
	if tail := suggest.Tail(word, among); tail != "" {
		return tail
	}
	switch {
	case len(among) == 0:
		return "; declare it first"
	case len(among) > maxListed:
		return "; use one of " + strings.Join(among[:maxListed], ", ") + ", …"
	}
	return "; use " + oneOf(among)
}

func (m *mistakes) joined() error {
	slices.SortStableFunc(m.found, func(a, b catalog.Error) int {
		return cmp.Or(cmp.Compare(a.At.Line, b.At.Line), cmp.Compare(a.At.Column, b.At.Column))
	})
	var errs []error
	for i := range m.found {
		if i == maxShown {
			errs = append(errs, catalog.Errorf(m.found[i].At, "more mistakes follow from here; mend the first %d and try again", maxShown))
			break
		}
		errs = append(errs, &m.found[i])
	}
	if len(errs) == 1 {
		return errs[0]
	}
	return errors.Join(errs...)
}

func oneOf(words []string) string {
	last := len(words) - 1
	if last == 0 {
		return words[0]
	}
	return strings.Join(words[:last], ", ") + " or " + words[last]
}

var maySpellPassword = regexp.MustCompile(`(?i)://|:\S*@|(password|pwd)\s*=`)

// clip makes the user's text fit to show: short, and without any password.
func clip(text string) string {
	count := 0
	for i := range text {
		if count++; count > maxQuoted {
			text = text[:i] + "…"
			break
		}
	}
	if maySpellPassword.MatchString(text) {
		return "…"
	}
	return text
}

// quote is clip with quotes, and with control characters escaped.
func quote(text string) string { return strconv.Quote(clip(text)) }
