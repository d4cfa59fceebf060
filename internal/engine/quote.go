package engine

import (
	"strconv"
	"strings"
)

// Ident quotes a name for SQL.
func Ident(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// Literal quotes text for SQL.
func Literal(text string) string {
	quoted := "'" + strings.ReplaceAll(text, "'", "''") + "'"
	if !strings.Contains(text, "\x00") {
		return quoted
	}
	// The parser takes a NUL for the end of the statement.
	return "(" + strings.ReplaceAll(quoted, "\x00", "' || chr(0) || '") + ")"
}

// Numbers lists integers for IN (…). An empty list matches nothing.
func Numbers[T ~int32 | ~int64](numbers []T) string {
	if len(numbers) == 0 {
		return "SELECT 0 WHERE false"
	}
	list := make([]byte, 0, 4*len(numbers))
	for i, n := range numbers {
		if i > 0 {
			list = append(list, ',')
		}
		list = strconv.AppendInt(list, int64(n), 10)
	}
	return string(list)
}
