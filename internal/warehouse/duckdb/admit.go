package duckdb

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"unicode"
)

// RefusedError says why a text is not one statement that reads.
type RefusedError struct{ Reason string }

func (e *RefusedError) Error() string { return e.Reason }

// admit lets through one SELECT, in any of its spellings, or an EXPLAIN of one.
// It asks the engine's parser, which neither binds nor runs anything.
func admit(ctx context.Context, conn *sql.Conn, text string) (explains bool, err error) {
	if strings.ContainsRune(text, 0) {
		return false, &RefusedError{"the query has a zero byte; write chr(0) in its place"}
	}
	inner, explains := cutExplain(text)
	var failure, message sql.NullString
	var statements sql.NullInt64
	err = conn.QueryRowContext(ctx, `
		SELECT tree->>'error_type', tree->>'error_message', json_array_length(tree, 'statements')
		FROM (SELECT json_serialize_sql(?::VARCHAR) AS tree)`, inner).Scan(&failure, &message, &statements)
	switch {
	case err != nil:
		return false, err
	case failure.String == "parser":
		return false, fmt.Errorf("the query is not valid SQL: %s", message.String)
	case failure.Valid:
		return false, refusal(inner)
	case statements.Int64 == 0:
		return false, &RefusedError{"the query is empty; try SHOW TABLES"}
	case statements.Int64 > 1:
		return false, &RefusedError{fmt.Sprintf("the query has %d statements; give one at a time", statements.Int64)}
	}
	return explains, nil
}

// refusal words the reason why the parser found something other than a SELECT in text.
func refusal(text string) error {
	const allowed = "a query is one statement that only reads, such as SELECT, DESCRIBE, SHOW or SUMMARIZE"
	word, _ := cutWord(text)
	switch word {
	case "", "SELECT", "FROM", "WITH", "VALUES", "TABLE", "DESCRIBE", "SHOW", "SUMMARIZE", "PIVOT", "UNPIVOT":
		if strings.Contains(strings.ToUpper(text), "PIVOT") {
			return &RefusedError{allowed + "; a PIVOT is one only if it lists its values, as in ON year IN (2023, 2024)"}
		}
		return &RefusedError{allowed}
	}
	return &RefusedError{word + " is not allowed: " + allowed}
}

// cutExplain returns the statement that text explains, or else text.
func cutExplain(text string) (inner string, found bool) {
	word, rest := cutWord(text)
	if word != "EXPLAIN" {
		return text, false
	}
	if word, after := cutWord(rest); word == "ANALYZE" || word == "ANALYSE" {
		return after, true
	}
	// Options are plain words. Anything else stays, for the parser to judge.
	if list, ok := strings.CutPrefix(skipBlank(rest), "("); ok {
		options, after, _ := strings.Cut(list, ")")
		first, _ := cutWord(options)
		plain := !strings.ContainsFunc(options, func(r rune) bool { return !isWordRune(r) && !unicode.IsSpace(r) && r != ',' })
		if plain && (first == "ANALYZE" || first == "FORMAT") {
			return after, true
		}
	}
	return rest, true
}

// cutWord returns the first word of text, in upper case, and what follows it.
func cutWord(text string) (word, rest string) {
	text = skipBlank(text)
	rest = strings.TrimLeftFunc(text, isWordRune)
	return strings.ToUpper(text[:len(text)-len(rest)]), rest
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' }

// skipBlank skips white space and comments. Block comments nest.
func skipBlank(text string) string {
	for depth := 0; ; {
		text = strings.TrimLeftFunc(text, unicode.IsSpace)
		switch {
		case strings.HasPrefix(text, "/*"):
			depth, text = depth+1, text[2:]
		case depth > 0 && strings.HasPrefix(text, "*/"):
			depth, text = depth-1, text[2:]
		case depth > 0 && text != "":
			text = text[1:]
		case strings.HasPrefix(text, "--"):
			text = strings.TrimLeftFunc(text, func(r rune) bool { return r != '\n' && r != '\r' })
		default:
			return text
		}
	}
}
