package cli

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/bulkhead/bulkhead/internal/cli/view"
	"github.com/bulkhead/bulkhead/internal/report"
	"github.com/bulkhead/bulkhead/internal/suggest"
)

func (a *app) statusCommand() *cobra.Command {
	var (
		options view.StatusOptions
		now     instant
		asJSON  bool
	)
	command := &cobra.Command{
		Use:   "status",
		Short: "Show what is published, what is not, and why",
		Long: `Shows the outcome of the last cycle: first the fragments that need attention, each
with its reason and the command to run next, and then the quality figures.`,
		Example: `  bulkhead status
  bulkhead status --table exam     # every fragment of one table
  bulkhead status --fragment HEI3  # one tenant, in every table
  bulkhead status --json`,
		Args: arguments(),
		RunE: func(command *cobra.Command, _ []string) error {
			return a.withProject(command.Context(), reading, func(p project) error {
				if _, err := chosenTables(p.catalog, options.Table); err != nil {
					return err
				}
				if now.IsZero() {
					now.Time = time.Now()
				}
				status, err := p.Status(command.Context(), now.Time)
				if err != nil {
					return err
				}
				if names := fragmentNames(status, options.Table); options.Fragment != "" && !slices.Contains(names, options.Fragment) {
					return usagef("there is no fragment %q%s", options.Fragment, suggest.Tail(options.Fragment, names))
				}
				status = view.Narrow(status, options.Table, options.Fragment)
				if asJSON {
					return p.page.JSON(status)
				}
				p.page.Status(status, options)
				return nil
			})
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.Table, "table", "", "list the fragments of this `TABLE` only")
	flags.StringVar(&options.Fragment, "fragment", "", "list this `FRAGMENT` only")
	flags.BoolVar(&options.All, "all", false, "list every fragment, and summarise nothing")
	flags.Var(&now, "now", "measure timeliness at this time, not by the clock")
	flags.BoolVar(&asJSON, "json", false, "print one JSON object")
	a.completeFilters(command)
	return command
}

// fragmentNames lists the fragments of a table, or of all tables if its name is empty.
func fragmentNames(status report.Status, table string) []string {
	var names []string
	for _, t := range view.Narrow(status, table, "").Tables {
		for _, f := range t.Fragments {
			names = append(names, f.Fragment)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (p project) fragments(ctx context.Context, table string) ([]string, error) {
	status, err := p.Status(ctx, time.Now())
	return fragmentNames(status, table), err
}
