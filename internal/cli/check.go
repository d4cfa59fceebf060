package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/bulkhead/bulkhead/internal/cli/view"
	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/report"
)

func (a *app) checkCommand() *cobra.Command {
	var all, asJSON bool
	command := &cobra.Command{
		Use:   "check",
		Short: "Check the configuration and the sources, and change nothing",
		Long: `Reads the configuration and every source, and shows what was detected, which columns
are ignored, and how the next load will change the warehouse's tables. It tests each
database's connection, privileges and settings, and prints the statement that mends them.

The exit status is 2 for a mistake in the configuration, and 1 if a read would fail.`,
		Example: `  bulkhead check
  bulkhead check --json  # what was found in each file`,
		Args: arguments(),
		RunE: func(command *cobra.Command, _ []string) error {
			var check report.Check
			err := a.withProject(command.Context(), reading, func(p project) (err error) {
				if check, err = p.Check(command.Context()); err != nil {
					return err
				}
				check.Warnings = append(append([]string{}, config.Warnings(p.catalog)...), check.Warnings...)
				if asJSON {
					return p.page.JSON(check)
				}
				p.page.Check(check, all)
				return nil
			})
			if err == nil && (slices.ContainsFunc(check.Tables, func(t report.TableCheck) bool { return len(view.Problems(t)) > 0 }) ||
				slices.ContainsFunc(check.Findings, func(f report.Finding) bool { return !f.Warning })) {
				return exitFailed
			}
			return err
		},
	}
	command.Flags().BoolVar(&all, "all", false, "name every file and problem")
	command.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return command
}
