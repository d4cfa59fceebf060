package lineage

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/suggest"
)

var (
	// generators are the table functions whose rows come from their arguments alone.
	generators = []string{"range", "generate_series", "unnest", "repeat", "repeat_row", "json_each", "json_tree"}
	// bareClocks are written without brackets, so they parse as columns.
	bareClocks = []string{"current_date", "current_time", "current_timestamp", "localtime", "localtimestamp"}
	volatiles  = []string{
		"now", "today", "ago", "current_date", "current_localtime", "current_localtimestamp", "get_current_time",
		"get_current_timestamp", "transaction_timestamp", "pg_conf_load_time", "pg_postmaster_start_time",
		"random", "uuid", "uuidv4", "uuidv7", "gen_random_uuid", "reservoir_quantile",
	}
	// intrusive functions read or change the state of the engine.
	intrusive = []string{
		"nextval", "currval", "setseed", "stats", "write_log", "sleep_ms", "pg_sleep", "txid_current", "in_search_path",
		"current_connection_id", "current_transaction_id", "current_query", "current_query_id", "current_database",
		"current_schema", "current_schemas", "current_setting", "getvariable", "get_block_size",
		"pg_get_viewdef", "pg_get_constraintdef", "json_serialize_plan",
	}
)

// names has all that a query may read, by folded name.
type names map[string]Input

func namesOf(cat *catalog.Catalog) names {
	known := names{}
	for _, t := range cat.Tables {
		known[fold(t.Name)] = Input{Table: t}
		if t.History {
			known[fold(t.HistoryName())] = Input{Table: t, History: true}
		}
	}
	return known
}

// survey collects what a query uses.
type survey struct {
	known    names
	inputs   []Input
	volatile bool
	problem  string // the first
}

func (s *survey) refuse(format string, args ...any) {
	if s.problem == "" {
		s.problem = fmt.Sprintf(format, args...)
	}
}

func (s *survey) visit(n node, scope *cte) {
	s.volatile = s.volatile || n.has("sample")
	switch n.text("type") {
	case "BASE_TABLE":
		s.table(n, scope)
	case "TABLE_FUNCTION":
		if name := n.child("function").name("function_name"); !slices.Contains(generators, name) {
			s.refuse("uses the table function %q; read the project's tables by name, or use one of %s", name, strings.Join(generators, ", "))
		}
	case "SHOW_REF":
		s.refuse("uses SHOW, DESCRIBE or SUMMARIZE; write a SELECT")
	case "VALUE_PARAMETER":
		s.refuse("has a parameter, which nothing fills; write its value")
	case "COLUMN_REF":
		path := n.names("column_names")
		s.volatile = s.volatile || slices.Contains(bareClocks, path[len(path)-1])
	case "FUNCTION":
		name := n.name("function_name")
		if slices.Contains(intrusive, name) || strings.HasPrefix(name, "bulkhead_") {
			s.refuse("calls %q, which reaches into the engine; compute the values from the tables", name)
		}
		// With one argument, age measures from today.
		s.volatile = s.volatile || slices.Contains(volatiles, name) || name == "age" && n.length("children") < 2
	}
}

func (s *survey) table(n node, scope *cte) {
	name := n.text("table_name")
	in, ok := s.known[fold(name)]
	switch {
	case n.has("schema_name") || n.has("catalog_name"):
		s.refuse("names a schema before %q; write the table's name alone", name)
	case n.has("at_clause"):
		s.refuse("reads %q AT a version; give that table history: true, and read its history", name)
	case scope.find(n) != nil:
	case !ok:
		s.refuse("reads %q, which is not a table of this project%s", name, s.advice(name))
	case !slices.Contains(s.inputs, in):
		s.inputs = append(s.inputs, in)
	}
}

func (s *survey) advice(name string) string {
	if stem, ok := strings.CutSuffix(fold(name), catalog.HistorySuffix); ok {
		if in, ok := s.known[stem]; ok && !in.History {
			return fmt.Sprintf("; give %q history: true", in.Table.Name)
		}
	}
	var spellings []string
	for _, folded := range slices.Sorted(maps.Keys(s.known)) {
		spellings = append(spellings, s.known[folded].Name())
	}
	if tail := suggest.Tail(name, spellings); tail != "" {
		return tail
	}
	return "; declare it under tables, with hidden: true if readers should not see it"
}
