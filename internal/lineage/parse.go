package lineage

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/bulkhead/bulkhead/internal/catalog"
)

// parsed is what json_serialize_sql returns.
type parsed struct {
	ErrorType  string `json:"error_type"`
	Message    string `json:"error_message"`
	Position   string `json:"position"` // in characters
	Statements []struct {
		Node node `json:"node"`
	} `json:"statements"`
}

func serialize(ctx context.Context, conn *sql.Conn, text string) (parsed, error) {
	var tree string
	err := conn.QueryRowContext(ctx, "SELECT json_serialize_sql(?::VARCHAR, skip_null := true)::VARCHAR", text).Scan(&tree)
	if err != nil {
		return parsed{}, fmt.Errorf("parse a table's sql: %w", err)
	}
	var p parsed
	if json.Unmarshal([]byte(tree), &p) != nil {
		// The tree is no JSON if a constant is infinite, and Go refuses one that is too deep.
		p = parsed{ErrorType: "parser", Message: "it has a number that is too large, or is nested too deeply"}
	}
	for _, statement := range p.Statements {
		statement.Node.prune()
	}
	return p, nil
}

// parse returns the tree of a table's query, and its text as it can stand between brackets.
func parse(ctx context.Context, conn *sql.Conn, t *catalog.Table) (node, string, error) {
	const oneSelect = "must be exactly one SELECT"
	text := t.SQL.SQL
	p, err := serialize(ctx, conn, text)
	switch {
	case err != nil:
		return nil, "", err
	case p.ErrorType == "parser":
		return nil, "", mistake(t, "is not valid%s: %s", lineOf(text, p.Position), strings.Join(strings.Fields(p.Message), " "))
	case p.ErrorType != "" && strings.Contains(fold(text), "pivot"):
		return nil, "", mistake(t, oneSelect+"; give a PIVOT its values, like ON year IN (2024, 2025)")
	case p.ErrorType != "" || len(p.Statements) != 1:
		return nil, "", mistake(t, oneSelect+"; name its steps with WITH, or make each a table")
	}
	// Only the parser knows which semicolon ends the statement: from the end, the
	// first before which the text fits in brackets. A line end closes a comment.
	for end := len(text); end > 0; end = strings.LastIndexByte(text[:end], ';') {
		inner := text[:end] + "\n"
		bracketed, err := serialize(ctx, conn, "SELECT * FROM ("+inner+")")
		if err != nil || bracketed.ErrorType == "" {
			return p.Statements[0].Node, inner, err
		}
	}
	return nil, "", mistake(t, oneSelect+"; remove what stands before or after it")
}

// lineOf says where in a text of several lines a position is.
func lineOf(text, position string) string {
	characters := []rune(text)
	i, err := strconv.Atoi(position)
	if err != nil || i < 0 || !strings.Contains(text, "\n") {
		return ""
	}
	return fmt.Sprintf(" in its line %d", 1+strings.Count(string(characters[:min(i, len(characters))]), "\n"))
}
