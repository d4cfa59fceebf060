package duckdb

import (
	"errors"
	"fmt"
	"strings"
)

// Error is why a reader's statement did not run, or did not end.
type Error struct {
	Code    string // its SQLSTATE
	Message string
	Hint    string
	Place   string // the line of the statement, with a caret under the mistake
	// Refused is set if the text is not one statement that only reads.
	Refused bool
}

func (e *Error) Error() string {
	text := e.Message
	for _, more := range []string{e.Hint, e.Place} {
		if more != "" {
			text += "\n" + more
		}
	}
	return text
}

// Errorf makes an Error with a SQLSTATE.
func Errorf(code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func refuse(code, format string, args ...any) error {
	e := Errorf(code, format, args...)
	e.Refused = true
	return e
}

// The SQLSTATEs that are used in several places.
const (
	CodeUnsupported = "0A000"
	CodeReadOnly    = "25006"
	CodeForbidden   = "42501"
	CodeSyntax      = "42601"
	CodeNoFunction  = "42883"
	CodeNoTable     = "42P01"
	CodeMemory      = "53200"
	CodeCancelled   = "57014"
	CodeInternal    = "XX000"
)

// engineCodes gives the SQLSTATE of the first entry whose class, and some of whose words, an error has.
var engineCodes = []struct{ class, words, code string }{
	{"Parser", "", CodeSyntax},
	{"Syntax", "", CodeSyntax},
	{"Catalog", "Type with name", "42704"},
	{"Catalog", "Function with name", CodeNoFunction},
	{"Catalog", "", CodeNoTable},
	{"Binder", "Referenced column", "42703"},
	{"Binder", "does not have a column", "42703"},
	{"Binder", "Referenced table", CodeNoTable},
	{"Binder", "Ambiguous", "42702"},
	{"Binder", "No function matches", CodeNoFunction},
	{"Binder", "GROUP BY", "42803"},
	{"Binder", "aggregate", "42803"},
	{"Binder", "Cannot compare", "42804"},
	{"Binder", "Cannot mix", "42804"},
	{"Binder", "", "42000"},
	{"Mismatch Type", "", "42804"},
	{"Conversion", "field value out of range", "22008"},
	{"Conversion", "field format", "22007"},
	{"Conversion", "out of range", "22003"},
	{"Conversion", "", "22P02"},
	{"Out of Range", "", "22003"},
	{"Decimal", "", "22003"},
	{"Divide by Zero", "", "22012"},
	{"Invalid Input", "More than one row", "21000"},
	{"Invalid Input", "Values were not provided", "42P02"},
	{"Invalid Input", "", "22023"},
	{"Out of Memory", "", CodeMemory},
	{"Not implemented", "", CodeUnsupported},
	{"Permission", "", CodeForbidden},
	{"INTERRUPT", "", CodeCancelled},
	{"IO", "", "58030"},
}

// fromEngine gives an error of the engine its SQLSTATE. Others stay as they are.
func fromEngine(err error) error {
	if _, ours := errors.AsType[*Error](err); err == nil || ours {
		return err
	}
	class, text, ok := strings.Cut(err.Error(), " Error: ")
	if !ok {
		return err
	}
	e := &Error{Code: CodeInternal}
	if before, place, found := strings.Cut(text, "\n\nLINE "); found {
		text, e.Place = before, "LINE "+place
	}
	e.Message, e.Hint, _ = strings.Cut(text, "\n")
	for _, c := range engineCodes {
		if c.class == class && strings.Contains(e.Message, c.words) {
			e.Code = c.code
			break
		}
	}
	// The engine's advice is about its own settings, or names from its whole catalog.
	if e.Hint = strings.TrimSpace(e.Hint); e.Code == CodeMemory || e.Code == CodeInternal || class == "Catalog" {
		e.Hint = ""
	}
	return e
}

// aboutValues reports whether an error may have come from a stored value, and may quote it.
func aboutValues(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && !strings.HasPrefix(e.Code, "5") && e.Code != "40001"
}

// swallowed reports whether the engine has given, in place of one thread's error, the interrupt by which that
// stopped the others. An interrupt of ours has its own words.
func swallowed(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Code == CodeCancelled && e.Message == "Interrupted!"
}

// Refusal says why a statement that starts with a word is not run.
func Refusal(word string) error {
	const allowed = "a query is one statement that only reads, such as SELECT, DESCRIBE, SHOW or SUMMARIZE"
	switch word {
	case "(", "select", "from", "with", "values", "table", "describe", "show", "summarize":
		return refuse(CodeReadOnly, allowed)
	case "pivot", "unpivot":
		return refuse(CodeUnsupported, allowed+"; a PIVOT is one only if it lists its values, as in ON year IN (2023, 2024)")
	}
	return refuse(CodeReadOnly, "%.40s is not allowed: %s", strings.ToUpper(word), allowed)
}
