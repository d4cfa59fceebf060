package mysql

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// harmlessVerbs start statements that the binlog has as text, and that change no rows.
var harmlessVerbs = []string{"analyze", "optimize", "flush", "grant", "revoke", "install", "uninstall", "release"}

// writingVerbs start statements that change rows, and nothing else.
var writingVerbs = []string{"insert", "replace", "update", "delete"}

// harmlessObjects can be made, altered and dropped with no change to a table's rows or columns.
var harmlessObjects = []string{
	"view", "trigger", "procedure", "function", "event", "package", "library", "sequence",
	"user", "role", "server", "temporary", "instance",
}

func (t token) isAny(keywords ...string) bool { return slices.ContainsFunc(keywords, t.is) }

// affectedBy gives the followed tables that a statement may have changed. It errs towards more.
func (w *watched) affectedBy(ts tokens, schema string) tableSet {
	if ts.startWith("set", "statement") { // MariaDB: SET STATEMENT name = value FOR statement
		ts = ts[slices.IndexFunc(ts, func(t token) bool { return t.is("for") })+1:]
	}
	switch verb := ts.at(0); {
	case len(ts) == 0, verb.isAny(harmlessVerbs...), verb.is("set") && ts.at(1).isAny("password", "default"):
		return nil
	case verb.isAny("truncate", "repair"):
		return w.namedIn(ts[1:], schema)
	case verb.isAny("create", "alter", "drop", "rename"):
		return w.redefinedBy(ts, schema)
	case verb.isAny("insert", "replace") && ts.at(1).is("into"):
		// Hosted servers write a heartbeat this way, and their own tables have no triggers.
		if target, _ := ts.table(2, schema); target.schema == "mysql" {
			return nil
		}
	}
	// A write that is logged as a statement can reach any table, through a view, a trigger or a function.
	return w.all
}

func (w *watched) redefinedBy(ts tokens, schema string) tableSet {
	for i, t := range ts {
		switch rest := ts[i+1:]; {
		case t.isAny(harmlessObjects...):
			return nil
		case t.isAny("database", "schema"):
			if ts[0].is("drop") || ts.at(2).is("replace") {
				return w.inSchemas(rest)
			}
			return nil
		case t.isAny("table", "tables") && ts[0].is("create"):
			if rest.startWith("if", "not", "exists") {
				rest = rest[3:]
			}
			_, end := rest.table(0, schema)
			return w.namedIn(rest[:min(end, len(rest))], schema)
		case t.isAny("table", "tables", "index"):
			return w.namedIn(rest, schema)
		}
	}
	return nil
}

// namedIn takes every name for a table's.
func (w *watched) namedIn(ts tokens, schema string) (tables tableSet) {
	for i, t := range ts {
		if !t.isName() || ts.at(i-1).is(".") || ts.at(i-1).isAny("references", "column") {
			continue
		}
		name, _ := ts.table(i, schema)
		if !utf8.ValidString(name.String()) { // the client wrote in another character set
			return w.all
		}
		for _, in := range w.interests {
			if in.name.resembles(name) {
				tables.add(in.affected...)
			}
		}
	}
	return tables
}

func (w *watched) inSchemas(names tokens) (tables tableSet) {
	for _, t := range names {
		for _, in := range w.interests {
			if strings.EqualFold(in.name.schema, t.text) || !utf8.ValidString(t.text) {
				tables.add(in.affected...)
			}
		}
	}
	return tables
}
