package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/suggest"
)

// usageError is a mistake on the command line.
type usageError string

func (e usageError) Error() string { return string(e) }

func usagef(format string, args ...any) error { return usageError(fmt.Sprintf(format, args...)) }

func flagError(command *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return usageError(err.Error())
	}
	var names []string
	command.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, "--"+f.Name) })
	remedy := suggest.Tail("--"+cmp.Or(unknown.GetSpecifiedShortnames(), unknown.GetSpecifiedName()), names)
	if takesArguments := strings.Contains(command.Use, " "); remedy == "" && takesArguments {
		remedy = "; put -- before an argument that starts with -"
	}
	return usagef("%v%s", err, remedy)
}

// group makes a command that only holds others show its help, and refuse a word that is none of them.
func group(command *cobra.Command) *cobra.Command {
	command.RunE = func(command *cobra.Command, _ []string) error { return command.Help() }
	command.Args = func(command *cobra.Command, args []string) error {
		if len(args) == 0 {
			return nil
		}
		var names []string
		for _, c := range command.Commands() {
			if !c.Hidden {
				names = append(names, c.Name())
			}
		}
		return usagef("unknown command %q%s", args[0], suggest.Tail(args[0], names))
	}
	return command
}

// arguments checks that there is an argument for each of names. One in brackets may be left out.
func arguments(names ...string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		switch {
		case len(args) > len(names):
			return usagef("unexpected argument %q; the form is: %s", args[len(names)], command.UseLine())
		case len(args) < len(names) && !strings.HasPrefix(names[len(args)], "["):
			return usagef("%s is missing; the form is: %s", names[len(args)], command.UseLine())
		}
		return nil
	}
}

// instant is the value of --now. Its zero value stands for the clock.
type instant struct{ time.Time }

func (i *instant) Set(text string) (err error) {
	if i.Time, err = time.Parse(time.RFC3339, text); err != nil {
		return errors.New("write a time as in 2024-01-31T02:00:00Z")
	}
	return nil
}

func (i *instant) String() string {
	if i.IsZero() {
		return ""
	}
	return i.Format(time.RFC3339)
}

func (*instant) Type() string { return "RFC3339" }

// formats are the flags that choose output for programs.
type formats struct{ json, csv bool }

func (f formats) check() error {
	if f.json && f.csv {
		return usageError("give --json or --csv, not both")
	}
	return nil
}

func tableNames(cat *catalog.Catalog) []string {
	names := make([]string, len(cat.Tables))
	for i, t := range cat.Tables {
		names[i] = t.Name
	}
	return names
}

// chosenTables returns the table of that name, or all of them if the name is empty.
func chosenTables(cat *catalog.Catalog, name string) ([]*catalog.Table, error) {
	if name == "" {
		return cat.Tables, nil
	}
	if table := cat.Table(name); table != nil {
		return []*catalog.Table{table}, nil
	}
	return nil, usagef("there is no table %q%s", name, suggest.Tail(name, tableNames(cat)))
}
