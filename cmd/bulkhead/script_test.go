package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"bulkhead": main}) }

// TestScripts runs the scripts in testdata. With UPDATE_SCRIPTS=1, it rewrites the files that cmp expects.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		UpdateScripts:       os.Getenv("UPDATE_SCRIPTS") != "",
		RequireExplicitExec: true,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": positive(exits), "fragment": positive(fragmentMustBe), "fields": positive(fields),
			"answer": positive(answerMustBe), "write": positive(write), "rows": positive(appendRows),
		},
	})
}

func positive(command func(*testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated {
			ts.Fatalf("this command cannot be negated")
		}
		command(ts, args)
	}
}

// exits STATUS PROGRAM ARGUMENT... is exec, for an exact exit status.
func exits(ts *testscript.TestScript, args []string) {
	status, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("the exit status is %d, want %s", status, args[0])
	}
}

type object map[string]json.RawMessage

// text is the JSON at a dotted path, without its quotes.
func (o object) text(path string) string {
	name, rest, nested := strings.Cut(path, ".")
	if nested {
		var inner object
		_ = json.Unmarshal(o[name], &inner) // what is no object has no fields
		return inner.text(rest)
	}
	return strings.ReplaceAll(string(o[name]), `"`, "")
}

// fragment TABLE FRAGMENT FIELD=VALUE... checks a fragment in status --json.
func fragmentMustBe(ts *testscript.TestScript, args []string) {
	ts.Check(ts.Exec("bulkhead", "status", "--json", "--table", args[0], "--fragment", args[1]))
	var status struct {
		Tables []struct{ Fragments []object }
	}
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &status))
	for _, pair := range args[2:] {
		field, want, _ := strings.Cut(pair, "=")
		if got := status.Tables[0].Fragments[0].text(field); got != want {
			ts.Fatalf("%s is %s, want %s", field, got, want)
		}
	}
}

// fields FIELD... replaces each line of JSON on standard output with some of its fields.
func fields(ts *testscript.TestScript, args []string) {
	text, out := ts.ReadFile("stdout"), ts.Stdout()
	for line := range strings.Lines(text) {
		var o object
		ts.Check(json.Unmarshal([]byte(line), &o))
		values := make([]string, len(args))
		for i, field := range args {
			values[i] = o.text(field)
		}
		_, err := fmt.Fprintln(out, strings.Join(values, " "))
		ts.Check(err)
	}
}

// answer SQL ROW... checks a query's rows, as CSV.
func answerMustBe(ts *testscript.TestScript, args []string) {
	ts.Check(ts.Exec("bulkhead", "query", "--csv", args[0]))
	_, got, _ := strings.Cut(strings.TrimSuffix(ts.ReadFile("stdout"), "\n"), "\n")
	if want := strings.Join(args[1:], "\n"); got != want {
		ts.Fatalf("the rows are %q, want %q", got, want)
	}
}

// write FILE LINE... replaces a file. Lines may have Go's escapes.
func write(ts *testscript.TestScript, args []string) {
	var text strings.Builder
	for _, line := range args[1:] {
		unquoted, err := strconv.Unquote(`"` + strings.ReplaceAll(line, `"`, `\"`) + `"`)
		ts.Check(err)
		text.WriteString(unquoted + "\n")
	}
	path := ts.MkAbs(args[0])
	ts.Check(os.MkdirAll(filepath.Dir(path), 0o750))
	ts.Check(os.WriteFile(path, []byte(text.String()), 0o600))
}

// rows FILE FIRST LAST LINE appends a line for each number, which takes the place of N.
func appendRows(ts *testscript.TestScript, args []string) {
	first, errFirst := strconv.Atoi(args[1])
	last, errLast := strconv.Atoi(args[2])
	ts.Check(errors.Join(errFirst, errLast))
	text := []byte(ts.ReadFile(args[0]))
	for n := first; n <= last; n++ {
		text = append(text, strings.ReplaceAll(args[3], "N", strconv.Itoa(n))+"\n"...)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), text, 0o600))
}
