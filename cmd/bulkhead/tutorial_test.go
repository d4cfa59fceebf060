package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// TestTutorial follows the tutorial. It saves each yaml block as bulkhead.yaml, runs the
// commands of each console block, and compares their output. A line "..." stands for any lines.
func TestTutorial(t *testing.T) {
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip("bash is not installed")
	}
	page, err := os.ReadFile("../../docs/tutorial.md")
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	commands := 0
	for _, block := range regexp.MustCompile("(?s)```(\\w+)\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		switch block[1] {
		case "yaml":
			if err := os.WriteFile("bulkhead.yaml", []byte(block[2]), 0o600); err != nil {
				t.Fatal(err)
			}
		case "console":
			for _, step := range regexp.MustCompile(`(?m)^\$ `).Split(block[2], -1)[1:] {
				command, want, _ := strings.Cut(step, "\n")
				outputMustBe(t, command, want)
				commands++
			}
		}
	}
	if commands == 0 {
		t.Error("the tutorial has no commands")
	}
}

func outputMustBe(t *testing.T, command, want string) {
	t.Helper()
	got, err := exec.CommandContext(t.Context(), "bash", "-c", command).CombinedOutput()
	if exit, ok := err.(*exec.ExitError); err != nil && (!ok || exit.ExitCode() != 3) { //nolint:errorlint // It is not wrapped.
		t.Fatalf("%s: %v\n%s", command, err, got)
	}
	pattern := strings.ReplaceAll(regexp.QuoteMeta(steady(want)), `\.\.\.`+"\n", "(?s:.*)")
	if !regexp.MustCompile("^" + pattern + "$").MatchString(steady(string(got))) {
		t.Fatalf("%s printed\n%s\nbut the tutorial shows\n%s", command, got, want)
	}
}

// steady blanks out times, durations and timeliness, which differ from run to run, and the padding that follows them.
func steady(text string) string {
	changing := regexp.MustCompile(`(?m)\d{4}-\d\d-\d\d \d\d:\d\d UTC|[\d.]+ m?s\b|[\d.]+%( timely|$)`)
	return regexp.MustCompile(` +`).ReplaceAllString(changing.ReplaceAllString(text, "_"), " ")
}
