package cli

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/cli/tty"
	"github.com/bulkhead/bulkhead/internal/cli/view"
	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/report"
	"github.com/bulkhead/bulkhead/internal/service"
)

type writerFunc func(data []byte)

func (f writerFunc) Write(data []byte) (int, error) {
	f(data)
	return len(data), nil
}

// loadedProject changes to a folder with a small project that was loaded once.
func loadedProject(t *testing.T) *catalog.Catalog {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		defaultConfig: "sources: {drop: {files: .}}\ntables: {town: {source: drop, from: town.csv, columns: {region: text}, fragment: {by: [region]}}}",
		"town.csv":    "region\nnorth\n",
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var out bytes.Buffer
	if status := (&app{stdout: &out, stderr: &out}).run(t.Context(), []string{"load"}); status != 0 {
		t.Fatalf("status %d: %s", status, &out)
	}
	cat, err := config.Load(defaultConfig)
	if err != nil {
		t.Fatal(err)
	}
	return cat
}

func holdForWriting(t *testing.T, cat *catalog.Catalog) *service.Service {
	t.Helper()
	svc, err := service.Open(t.Context(), cat, service.Options{Write: true, OnWait: func(time.Duration) error { return context.Canceled }})
	if err != nil {
		t.Errorf("the project is not free: %v", err)
		return nil
	}
	return svc
}

func TestTheProjectIsFreeWhileOutputIsWritten(t *testing.T) {
	cat := loadedProject(t)
	written := 0
	out := writerFunc(func(data []byte) {
		if written == 0 {
			if svc := holdForWriting(t, cat); svc != nil {
				_ = svc.Close()
			}
		}
		written += len(data)
	})
	status := (&app{stdout: out, stderr: t.Output()}).run(t.Context(), []string{"query", "--csv", "select repeat('x', 999) as a from range(5000)"})
	if want := len("a\n") + 5000*1000; status != 0 || written != want || want < spoolMemoryBytes {
		t.Errorf("status %d, and %d bytes of %d", status, written, want)
	}
}

func TestALoadThatIsInterruptedSaysThatItPublishedNothing(t *testing.T) {
	defer holdForWriting(t, loadedProject(t)).Close()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var stdout, stderr bytes.Buffer
	onNotice := writerFunc(func(data []byte) {
		stderr.Write(data)
		interrupt()
	})
	status := (&app{stdout: &stdout, stderr: onNotice}).run(ctx, []string{"load"})
	if text := stderr.String(); status != 1 || stdout.Len() > 0 || !strings.HasPrefix(text, "Waiting") || !strings.Contains(text, "published nothing") {
		t.Errorf("status %d, output %q, notices %q", status, &stdout, text)
	}
}

func TestCompletionDoesNotQueueBehindALoad(t *testing.T) {
	cat := loadedProject(t)
	a := &app{config: defaultConfig}
	if got := a.knownFragments(t.Context(), "town"); len(got) != 1 {
		t.Errorf("with no load running: %q", got)
	}
	defer holdForWriting(t, cat).Close()
	if got := a.knownFragments(t.Context(), "town"); got != nil {
		t.Errorf("with a load running: %q", got)
	}
}

func TestAReaderThatLeavesIsNoFailure(t *testing.T) {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	_ = reader.Close()
	var stderr bytes.Buffer
	if status := (&app{stdout: writer, stderr: &stderr}).run(t.Context(), []string{"version"}); status != 0 || stderr.Len() > 0 {
		t.Errorf("status %d: %s", status, &stderr)
	}
}

func TestProgressShowsOnlyOnLongLoads(t *testing.T) {
	for want, screen := range map[string]tty.Screen{
		"reading exam 25%, 1,000 rows (5 s)\n": {},
		eraseLine + "reading exam [=====               ] 25%, 1,000 rows (1 s)" +
			eraseLine + "reading exam [=====               ] 25%, 1,000 rows (5 s)" + eraseLine: {Styled: true},
	} {
		var out strings.Builder
		m := &meter{page: view.Page{Out: &out, Screen: screen}}
		m.update(report.Progress{Stage: report.Reading, Table: "exam", Done: 1, Total: 4, Rows: 1000})
		for _, elapsed := range []time.Duration{meterDelay - 1, time.Second, plainInterval} {
			m.draw(elapsed)
		}
		if m.erase(); out.String() != want {
			t.Errorf("got %q, want %q", &out, want)
		}
	}
}

func TestAnExcerptHidesWhatCouldBeASecret(t *testing.T) {
	const text = "sources:\n  a: {files: 東京, nuls: x}\n  b: {files: 'postgres://db/name'}\n  c:\n    password: >\n      hunter2\n"
	if line, caret, ok := excerpt(text, catalog.Position{Line: 2, Column: 18}); !ok || line != "  a: {files: 東京, nuls: x}" || caret != 19 {
		t.Errorf("got %q, with the caret at %d", line, caret)
	}
	for _, number := range []int{0, 3, 5, 6, 99} {
		if line, _, ok := excerpt(text, catalog.Position{Line: number, Column: 1}); ok {
			t.Errorf("line %d is shown: %q", number, line)
		}
	}
}

func TestSuggestedCommandsStartAsTheProgramWasStarted(t *testing.T) {
	t.Chdir(filepath.Join("..", ".."))
	for started, want := range map[string]string{
		"bulkhead":                           "bulkhead",
		"./my bin/bulkhead":                  "'./my bin/bulkhead'",
		"/tmp/go-build123/b001/exe/bulkhead": "go run ./cmd/bulkhead",
		"/cache/ab/" + strings.Repeat("ab", 32) + "-d/bulkhead": "go run ./cmd/bulkhead",
	} {
		if got := programName(started); got != want {
			t.Errorf("programName(%q) = %q, want %q", started, got, want)
		}
	}
}
