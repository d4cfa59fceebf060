package staging

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/engine"
	"github.com/bulkhead/bulkhead/internal/suggest"
)

// sqlToken matches what matters in a condition: text and comments, which are
// passed over; names, with a dot before or a call after them; and brackets.
var sqlToken = regexp.MustCompile(`(?s)[eE]'(?:[^'\\]|\\.|'')*'|'[^']*'|\$\$.*?\$\$|--[^\n]*|/\*.*?\*/` +
	`|"(?:[^"]|"")*"|\.?[\pL_][\pL\pN_$]*(?:\s*\(\s*\))?|[();]`)

// clocks has the type that each way of asking the time gives.
var clocks = map[string]string{
	"current_date": "DATE", "current_date()": "DATE", "today()": "DATE",
	"current_timestamp": "TIMESTAMPTZ", "now()": "TIMESTAMPTZ",
	"get_current_timestamp()": "TIMESTAMPTZ", "transaction_timestamp()": "TIMESTAMPTZ",
	"localtimestamp": "TIMESTAMP", "current_localtimestamp()": "TIMESTAMP",
	"current_time": "TIMETZ", "get_current_time()": "TIMETZ", "localtime": "TIME", "current_localtime()": "TIME",
}

// clockToken is sqlToken, with the start of a call of ago as one token.
var clockToken = regexp.MustCompile(`(?i:ago)\s*\(|` + sqlToken.String())

// atTime writes the cycle's time into a condition. The text then changes
// whenever the verdict can, and the rows are checked again like after any edit.
func atTime(sql string, columns []string, now time.Time) string {
	now = now.UTC()
	instant := now.Format("2006-01-02 15:04:05.999999")
	return clockToken.ReplaceAllStringFunc(sql, func(token string) string {
		word := strings.ToLower(strings.Join(strings.Fields(token), ""))
		switch kind := clocks[word]; {
		case findColumn(columns, word) != "":
			return token
		case kind == "DATE":
			return "(DATE '" + now.Format(time.DateOnly) + "')"
		case kind != "":
			return "(TIMESTAMP '" + instant + "'::" + kind + ")"
		case word == "ago(":
			return `"-"(TIMESTAMPTZ '` + instant + "', INTERVAL '0 days' + "
		case word == "age":
			// With one argument it measures from today, by the engine's own clock.
			return token + "/* " + now.Format(time.DateOnly) + " */"
		}
		return token
	})
}

func findColumn(columns []string, name string) string {
	if i := slices.IndexFunc(columns, func(c string) bool { return strings.EqualFold(c, name) }); i >= 0 {
		return columns[i]
	}
	return ""
}

// mentioned returns the columns that a condition names.
func mentioned(sql string, columns []string) (found []string) {
	for _, token := range sqlToken.FindAllString(sql, -1) {
		name := strings.TrimPrefix(token, ".")
		if strings.HasPrefix(name, `"`) {
			name = strings.ReplaceAll(name[1:len(name)-1], `""`, `"`)
		}
		if c := findColumn(columns, name); c != "" && !slices.Contains(found, c) {
			found = append(found, c)
		}
	}
	return found
}

// selfContained reports whether a condition stays inside the brackets that are put round it.
func selfContained(sql string) bool {
	depth := 0
	for _, token := range sqlToken.FindAllString(sql, -1) {
		switch token {
		case "(":
			depth++
		case ")":
			depth--
		case ";":
			return false
		}
		if depth < 0 {
			return false
		}
	}
	return depth == 0
}

// checkConditions has the engine look at a table's checks and cases, and returns their mistakes.
func checkConditions(s *session, t *catalog.Table, now time.Time) error {
	var mistakes []error
	check := func(what string, e catalog.Expression) {
		if problem := conditionProblem(s, t, atTime(e.SQL, catalog.Names(t.Columns), now)); problem != "" {
			mistakes = append(mistakes, catalog.Errorf(e.At, "%s of table %s: %s", what, t.Name, problem))
		}
	}
	for _, c := range t.Checks {
		check("check "+c.Name, c.Condition)
	}
	for _, c := range t.Fragment.Cases {
		check("case "+c.Name, c.Condition)
	}
	return errors.Join(mistakes...)
}

var unknownColumn = regexp.MustCompile(`Referenced column "(.*?)" (?:was )?not found`)

func conditionProblem(s *session, t *catalog.Table, sql string) string {
	if !selfContained(sql) {
		return "it must be one condition, with brackets that match and no semicolon"
	}
	names := catalog.Names(t.Columns)
	query := render("bind_condition", vars{"condition": sql + "\n", "nulls": nullRow(t), "name": engine.Ident(t.Name)})

	var kind string
	err := s.conn.QueryRowContext(s.ctx, query).Scan(&kind)
	switch {
	case err == nil && kind == "BOOLEAN":
		return ""
	case err == nil:
		return "it gives " + strings.ToLower(kind) + ", not true or false; compare the value with something"
	case s.ctx.Err() != nil:
		s.fail(s.ctx.Err())
		return ""
	case strings.Contains(err.Error(), "subquery"):
		return "a condition sees one row, and cannot hold a subquery; use references to compare with another table"
	case strings.Contains(err.Error(), "aggregate"), strings.Contains(err.Error(), "window"):
		return "a condition sees one row, and cannot use sum, count or their kin; check such a figure in a table with sql"
	case strings.Contains(err.Error(), `syntax error at or near ")"`):
		return "it is incomplete; write a whole condition, like amount > 0"
	case strings.Contains(err.Error(), "volatile"):
		return "it must give the same answer each time; leave out functions such as random()"
	}
	if m := unknownColumn.FindStringSubmatch(err.Error()); m != nil {
		if near, ok := suggest.Near(m[1], names); ok {
			return "the table declares no column " + m[1] + "; did you mean " + near + "?"
		}
		return "the table declares no column " + m[1] + "; declare it, or put text in single quotes"
	}
	return engine.Cause(err)
}
