package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bulkhead/bulkhead/internal/cli/tty"
	"github.com/bulkhead/bulkhead/internal/cli/view"
)

// release is set when a release is linked, with -X.
var release string

// programName is what starts this program again from the user's shell, given the name by which it was started.
func programName(started string) string {
	name, folder := filepath.Base(started), filepath.Dir(started)
	if name == started {
		return tty.Quote(name)
	}
	// go run starts the program from a temporary folder, or from its build cache.
	temporary := filepath.Base(folder) == "exe" && strings.Contains(folder, "go-build")
	cached := strings.HasSuffix(folder, "-d") && len(filepath.Base(folder)) == 64+len("-d")
	if temporary || cached {
		return "go run " + mainPackage()
	}
	if found, err := exec.LookPath(name); err == nil && sameFile(found, started) {
		return tty.Quote(name)
	}
	return tty.Quote(started)
}

func mainPackage() string {
	const local = "./cmd/bulkhead"
	info, ok := debug.ReadBuildInfo()
	if _, err := os.Stat(local); err == nil || !ok {
		return local
	}
	if info.Main.Sum != "" {
		return info.Path + "@" + info.Main.Version
	}
	return info.Path
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  bulkhead version",
		Args:    arguments(),
		RunE: func(command *cobra.Command, _ []string) error {
			return a.print(command.Context(), func(page view.Page) error {
				page.Linef("bulkhead %s (%s, %s/%s)", version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
				return nil
			})
		},
	}
}
