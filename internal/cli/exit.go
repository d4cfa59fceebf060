package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/cli/tty"
	"github.com/bulkhead/bulkhead/internal/service"
)

// exitStatus ends the program with a status, when the output has said why.
type exitStatus int

const (
	exitDone      exitStatus = 0
	exitFailed    exitStatus = 1
	exitUsage     exitStatus = 2
	exitAttention exitStatus = 3
)

func (s exitStatus) Error() string { return "exit status " + strconv.Itoa(int(s)) }

// errInterrupted is a load that a signal stopped before it published.
var errInterrupted = errors.New("interrupted; this load published nothing")

// exit reports err, and returns the exit status that goes with it.
func (a *app) exit(ctx context.Context, command *cobra.Command, err error) int {
	if err == nil {
		return int(exitDone)
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if ctx.Err() != nil && !errors.Is(err, errInterrupted) {
		err = errors.New("interrupted")
	}
	status := exitFailed
	for _, err := range split(err) {
		page := a.notices()
		page.Linef("%s %s", page.Paint(tty.Red, "error:"), tty.SafeLines(err.Error()))
		if mistake, ok := errors.AsType[*catalog.Error](err); ok {
			a.showPlace(mistake.At)
			status = exitUsage
		}
		if _, ok := errors.AsType[*service.UsageError](err); ok {
			status = exitUsage
		}
		if _, ok := errors.AsType[usageError](err); ok {
			page.Program = a.program
			page.Linef("For help: %s", page.Command(append(strings.Fields(command.CommandPath())[1:], "--help")...))
			status = exitUsage
		}
	}
	return int(status)
}

// split takes joined errors apart, but not one that adds words of its own to several.
func split(err error) []error {
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok || len(joined.Unwrap()) == 0 || errors.Join(joined.Unwrap()...).Error() != err.Error() {
		return []error{err}
	}
	var all []error
	for _, part := range joined.Unwrap() {
		all = append(all, split(part)...)
	}
	return all
}

// showPlace points at a mistake in the configuration.
func (a *app) showPlace(at catalog.Position) {
	if info, err := os.Stat(at.File); err != nil || !info.Mode().IsRegular() {
		return
	}
	file, err := os.Open(at.File)
	if err != nil {
		return
	}
	defer file.Close()
	const maxBytes = 4 << 20
	text, _ := io.ReadAll(io.LimitReader(file, maxBytes)) // the message stands without the line
	line, caret, ok := excerpt(string(text), at)
	if !ok {
		return
	}
	page, number := a.notices(), strconv.Itoa(at.Line)
	page.Linef("  %s %s", page.Paint(tty.Faint, number+" |"), line)
	page.Linef("  %s %s%s", page.Paint(tty.Faint, fmt.Sprintf("%*s |", len(number), "")), strings.Repeat(" ", caret), page.Paint(tty.Red, "^"))
}

// excerpt returns the line at a position, and how far in the position is. It returns
// nothing if the line, or a key above that it may continue, could hold a secret.
func excerpt(text string, at catalog.Position) (line string, caret int, ok bool) {
	lines := strings.Split(strings.TrimPrefix(text, "\uFEFF"), "\n")
	if at.Line < 1 || at.Line > len(lines) {
		return "", 0, false
	}
	line = strings.TrimRight(lines[at.Line-1], "\r")
	secret := regexp.MustCompile(`(?i)://|@|pass|pwd|secret|token|credential|api.?key|database|warehouse|dsn|url`)
	if strings.TrimSpace(line) == "" || secret.MatchString(line) {
		return "", 0, false
	}
	depth := func(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }
	for i, inner := at.Line-2, depth(line); i >= 0 && inner > 0; i-- {
		if strings.TrimSpace(lines[i]) != "" && depth(lines[i]) < inner {
			if inner = depth(lines[i]); secret.MatchString(lines[i]) {
				return "", 0, false
			}
		}
	}
	const before, width = 70, 120
	runes := []rune(line)
	column := min(max(at.Column-1, 0), len(runes))
	lead := string(runes[:column])
	if column > before {
		lead = "…" + string(runes[column-before:column])
	}
	lead = tty.Safe(lead)
	return lead + tty.Clip(string(runes[column:]), max(width-tty.Width(lead), 20)), tty.Width(lead), true
}
