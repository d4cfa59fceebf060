package staging

import (
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/report"
)

// storedError is a row of list_errors.
type storedError struct {
	verdict
	unit     int32
	line     int64
	frag     label
	since    time.Time
	spelling []byte
	typed    []sql.NullString
}

// cells are a row's values, for messages.
type cells struct {
	table   *Table
	names   []string
	typed   map[string]string // without the nulls
	spelled map[string]spelled
}

// describe puts a stored error into words.
func (l *errorLister) describe(row *storedError, names []string) (report.ErrorRow, error) {
	errors, warnings := l.table.Rules.broken(row.verdict, l.labels)
	e := report.ErrorRow{
		Table: l.name, Fragment: l.labels.text(row.frag), Rules: errors, Warning: len(errors) == 0,
		File: l.files[row.unit], Line: row.line, FirstSeen: row.since.UTC(), Values: map[string]string{},
	}
	if l.filter.Warnings {
		e.Rules = warnings
	}
	file := l.table.units[e.File]
	e.Sheet = file.Sheet
	if l.filter.Fragment != "" && e.Fragment != l.filter.Fragment {
		// The line may be another tenant's, so its cells are not shown.
		e.Fragment, e.Message = l.filter.Fragment, "the line has no readable key, and may be one of the rows that this fragment would lose"
		e.Faults = []report.Fault{{Rule: e.Rules[0], Message: e.Message}}
		return e, nil
	}

	spelling, err := decodeSpelling(row.spelling)
	c := cells{l.table, names, map[string]string{}, spelling}
	for i, name := range names {
		if row.typed[i].Valid {
			c.typed[name] = row.typed[i].String
		}
		e.Values[name] = c.text(name)
	}
	e.Text, e.Key = spelling[""].text, c.key(l.table.Rules.Shared.Key)
	if row.frag == labelNone && e.Key == nil && !e.Warning {
		e.CountedAgainst = l.against[row.unit]
	}
	var messages []string
	for _, rule := range e.Rules {
		if echoes(rule, e.Rules) {
			continue
		}
		fault, columns := c.fault(rule)
		e.Faults, messages = append(e.Faults, fault), append(messages, fault.Message)
		for _, column := range columns {
			if letter := file.Cells[column]; e.Cell == "" && letter != "" && e.Line > 0 {
				e.Cell = letter + number(e.Line)
			}
		}
	}
	e.Message = strings.Join(messages, "; ")
	return e, err
}

// text is a cell as the source spelled it.
func (c cells) text(column string) string {
	if s, ok := c.spelled[column]; ok {
		return s.text
	}
	return c.typed[column]
}

// key is the columns' typed values, or nil if one is null.
func (c cells) key(columns []string) (key []string) {
	for _, column := range columns {
		value, ok := c.typed[column]
		if !ok {
			return nil
		}
		key = append(key, value)
	}
	return key
}

// fault says how the row breaks a rule, and which columns that is about.
func (c cells) fault(rule string) (report.Fault, []string) {
	fault := report.Fault{Rule: rule}
	rules := c.table.Rules
	if column, ok := strings.CutPrefix(rule, catalog.RuleType); ok {
		fault.Message = fmt.Sprintf("%s is %q, which %s", column, shorten(c.text(column)), c.spelled[column].why)
		return fault, []string{column}
	}
	if column, ok := strings.CutPrefix(rule, catalog.RuleNotNull); ok {
		fault.Message = fmt.Sprintf("%s is %s, but must have a value", column, c.shown(column))
		return fault, []string{column}
	}
	if i := slices.IndexFunc(rules.Own.Checks, func(check condition) bool { return check.Name == rule }); i >= 0 {
		check := rules.Own.Checks[i]
		columns, must := mentioned(check.Written, c.names), "must"
		if check.Warn {
			must = "should"
		}
		fault.Message = must + " be: " + strings.Join(strings.Fields(check.Written), " ")
		if len(columns) > 0 {
			fault.Message = c.pairs(columns, columns, " is ") + ", but " + fault.Message
		}
		return fault, columns
	}
	if i := slices.IndexFunc(rules.Shared.Links, func(l link) bool { return l.Rule == rule }); i >= 0 {
		return c.linkFault(rules.Shared.Links[i]), rules.Shared.Links[i].Columns
	}
	if rule == catalog.RuleFormat {
		fault.Message = c.spelled[""].why
	} else {
		fault.Message = "more than one case of the table's fragment rule is true, but a row can be in only one fragment"
	}
	return fault, nil
}

func (c cells) linkFault(l link) report.Fault {
	fault := report.Fault{Rule: l.Rule}
	switch {
	case l.Parent != "":
		fault.Parent, fault.ParentKey = l.Parent, c.key(l.Columns)
		fault.Message = fmt.Sprintf("no valid row of %s has %s", l.Parent, c.pairs(l.ParentKey, l.Columns, " "))
	case l.Rule == catalog.RuleKey:
		fault.Message = "another row has the same key: " + c.pairs(l.Columns, l.Columns, " ")
	default:
		fault.Message = "another row also has " + c.pairs(l.Columns, l.Columns, " ") + ", which must be unique"
	}
	return fault
}

// pairs lists the values of columns, under the given names.
func (c cells) pairs(names, columns []string, between string) string {
	pairs := make([]string, len(columns))
	for i, column := range columns {
		pairs[i] = names[i] + between + c.shown(column)
	}
	return strings.Join(pairs, ", ")
}

func (c cells) shown(column string) string {
	switch text := c.text(column); {
	case text == "":
		return "empty"
	case strings.TrimSpace(text) != text:
		return fmt.Sprintf("%q", shorten(text))
	default:
		return shorten(text)
	}
}

// shorten keeps a message readable. The row's values have the whole cell.
func shorten(text string) string {
	const most = 80
	if len(text) <= most {
		return text
	}
	end := most
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + "…"
}

// abridge lists the first few names.
func abridge(names []string) string {
	const most = 12
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}
