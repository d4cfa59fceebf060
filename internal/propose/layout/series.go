package layout

import (
	"path"
	"regexp"
	"slices"
	"strconv"

	"github.com/bulkhead/bulkhead/internal/propose/names"
)

const (
	separators = "_-. "
	year       = `(?:19|20)\d\d`
	month      = `(?:0[1-9]|1[0-2])`
	day        = `(?:0[1-9]|[12]\d|3[01])`
	clock      = `(?:[-_T ]?\d\d[-_:.]?\d\d(?:[-_:.]?\d\d)?Z?)`
	date       = `(?:` + year + `[-_.]?` + month + `(?:[-_.]?` + day + clock + `?)?|\d\d[-_.]\d\d[-_.]` + year + `|` +
		year + `(?:[-_]?(?:[QqHh]\d|[Ww]\d\d))?)`
)

var (
	datedFolder = regexp.MustCompile(`^` + date + `$`)
	dayOrMonth  = regexp.MustCompile(`^\d\d?$`)
	// A year alone must stand apart: HEI2024 is a tenant.
	datedName   = regexp.MustCompile(`(^|[-_. ])` + date + `($|[-_. ])|(\pL)` + year + `[-_]?` + month + `(?:[-_]?` + day + `)?$`)
	partName    = regexp.MustCompile(`(?i)((?:^|[-_. ])(?:part|chunk|batch)[-_]?)\d.*$`)
	numbered    = regexp.MustCompile(`^(.*[-_. ]|)(\d+)$`)
	keyValue    = regexp.MustCompile(`^(\pL\w*)=.`)
	placeholder = regexp.MustCompile(`\{([^{}]+)\}`)
	unspeakable = regexp.MustCompile(`(?:\\x[0-9a-fA-F]{2}|[{}*\\\x00-\x1f\x{fffd}])+`)
)

// Escape returns a pattern that matches a path. A pattern has no escapes, so * stands for what it cannot spell.
func Escape(path string) string { return unspeakable.ReplaceAllString(path, "*") }

// generalise puts * for the dates and serial numbers in paths, and a column for each key=value folder.
func generalise(entries []*entry) {
	undated := map[string]bool{} // folders with a child that is no date: 2001 beside 3001 is a tenant
	for _, e := range entries {
		for i, name := range e.segments[:len(e.segments)-1] {
			if _, err := strconv.Atoi(name); err == nil && !datedFolder.MatchString(name) {
				undated[path.Join(e.segments[:i]...)] = true
			}
		}
	}
	for _, e := range entries {
		was, last := slices.Clone(e.segments), len(e.segments)-1
		for i, name := range was {
			pair := keyValue.FindStringSubmatch(name)
			switch {
			case i > 0 && e.segments[i-1] == "*" && dayOrMonth.MatchString(name):
				e.segments[i] = "*"
			case i == last:
				e.segments[i] = partName.ReplaceAllString(datedName.ReplaceAllString(name, "$1$3*$2"), "$1*")
			case pair != nil:
				e.segments[i] = pair[1] + "={" + pair[1] + "}"
			case datedFolder.MatchString(name) && !undated[path.Join(was[:i]...)]:
				e.segments[i] = "*"
			}
		}
	}
	generaliseNumbers(entries)
}

// generaliseNumbers takes names that count up from 0 or 1 for a series. Other numbers may be tenants.
func generaliseNumbers(entries []*entry) {
	type series struct {
		entries []*entry
		numbers map[int]bool
	}
	all := map[string]*series{}
	for _, e := range entries {
		m := numbered.FindStringSubmatch(e.segments[len(e.segments)-1])
		if m == nil {
			continue
		}
		if all[m[1]] == nil {
			all[m[1]] = &series{numbers: map[int]bool{}}
		}
		if n, err := strconv.Atoi(m[2]); err == nil {
			s := all[m[1]]
			s.entries, s.numbers[n] = append(s.entries, e), true
		}
	}
	for prefix, s := range all {
		if s.numbers[1] && (s.numbers[0] || s.numbers[2]) && (prefix == "" || len(alike(s.entries, closely)) == len(s.entries)) {
			for _, e := range s.entries {
				e.segments[len(e.segments)-1] = prefix + "*"
			}
		}
	}
}

func placeholders(from string) []string {
	var columns []string
	for _, m := range placeholder.FindAllStringSubmatch(from, -1) {
		if !slices.Contains(columns, m[1]) {
			columns = append(columns, m[1])
		}
	}
	return columns
}

// tenantAmong picks the key of key=value folders that names the tenant: by its name, or else the first that is no time.
func tenantAmong(columns []string) string {
	columns = slices.DeleteFunc(slices.Clone(columns), func(c string) bool {
		return names.Has(c, "year", "quarter", "month", "week", "day", "hour", "date", "dt", "ds", "time", "period", "part", "batch", "bucket", "run", "version")
	})
	if len(columns) == 0 {
		return ""
	}
	return columns[max(0, slices.IndexFunc(columns, func(c string) bool {
		return names.Has(c, "tenant", "org", "organisation", "organization", "institution", "client", "company")
	}))]
}
