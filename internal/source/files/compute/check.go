package compute

import (
	"context"
	"database/sql"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/engine"
)

// syntaxTree is what json_serialize_sql returns.
type syntaxTree struct {
	Message    string `json:"error_message"`
	Statements []struct {
		Node struct {
			Select []any `json:"select_list"`
		} `json:"node"`
	} `json:"statements"`
}

// check parses and binds an expression, and returns the columns that it uses.
func check(ctx context.Context, conn *sql.Conn, e Expression) ([]string, error) {
	var text string
	if err := conn.QueryRowContext(ctx, "SELECT json_serialize_sql(?::VARCHAR)::VARCHAR", "SELECT "+e.SQL).Scan(&text); err != nil {
		return nil, err
	}
	var tree syntaxTree
	if err := json.Unmarshal([]byte(text), &tree); err != nil {
		return nil, err
	}
	switch {
	case tree.Message != "":
		return nil, catalog.Errorf(e.At, "%s is not valid SQL: %s", e.Setting, tree.Message)
	case len(tree.Statements) != 1 || len(tree.Statements[0].Node.Select) != 1:
		return nil, catalog.Errorf(e.At, "%s must be one expression, like upper(code)", e.Setting)
	}
	names := columnsOf(tree.Statements[0].Node.Select, nil, nil)
	columns := "0 AS " + engine.Ident(rowColumn)
	for _, name := range names {
		columns += ", NULL::VARCHAR AS " + engine.Ident(name)
	}
	// WHERE refuses aggregates, windows and unnest, whose results would depend on how rows are batched.
	if err := engine.Bind(conn, "SELECT 1 FROM (SELECT "+columns+") WHERE "+e.guarded()+" IS NULL"); err != nil {
		reason, _, _ := strings.Cut(err.Error(), "\n")
		reason, _, _ = strings.Cut(strings.TrimPrefix(reason, "Binder Error: "), ". You might need")
		return nil, catalog.Errorf(e.At, "%s cannot be evaluated: %s; it sees one row, with every column as text, so cast where a number or a date is needed",
			e.Setting, strings.TrimRight(reason, ".!"))
	}
	return names, nil
}

// bareFunctions are written without parentheses, so they parse as columns.
var bareFunctions = []string{"current_date", "current_time", "current_timestamp", "localtime", "localtimestamp"}

// columnsOf adds to names the columns that a piece of a syntax tree uses, but for those in bound.
func columnsOf(tree any, names, bound []string) []string {
	switch node := tree.(type) {
	case []any:
		for _, child := range node {
			names = columnsOf(child, names, bound)
		}
	case map[string]any:
		if path, ok := node["column_names"].([]any); ok && node["class"] == "COLUMN_REF" {
			name, _ := path[0].(string)
			same := func(other string) bool { return strings.EqualFold(other, name) }
			if !slices.ContainsFunc(slices.Concat(names, bound, bareFunctions), same) {
				names = append(names, name)
			}
			return names
		}
		if isLambda(node) {
			return columnsOf(node["expr"], names, columnsOf(node["lhs"], slices.Clone(bound), nil))
		}
		for _, key := range slices.Sorted(maps.Keys(node)) {
			names = columnsOf(node[key], names, bound)
		}
	}
	return names
}

// isLambda tells x -> x + 1 from JSON's operator, x -> 'key', which parses alike.
func isLambda(node map[string]any) bool {
	body, _ := node["expr"].(map[string]any)
	return node["class"] == "LAMBDA" && body["class"] != "CONSTANT" && len(columnsOf(body, nil, nil)) > 0
}
