// Package endtoend_test loads files through the command line, where a script cannot write them.
package endtoend_test

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/xuri/excelize/v2"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/cli"
	"github.com/bulkhead/bulkhead/internal/source/files/filetest"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"bulkhead": func() { os.Exit(cli.Main(os.Args)) }})
}

// project has one table, t, with a folder for each tenant.
type project struct {
	*testing.T
	folder  string
	columns []*catalog.Column // of the files; the first is the key
}

func newProject(t *testing.T, columns string) *project {
	t.Parallel()
	p := &project{T: t, folder: t.TempDir(), columns: filetest.Table("", "", columns).Columns}
	text := "sources: {drop: {files: in}}\ntables:\n  t:\n    source: drop\n    from: '{org}/t.*'\n    threshold: 1\n" +
		"    fragment: {by: [org]}\n    key: [org, " + p.columns[0].Name + "]\n    columns:\n      org: text\n"
	for _, c := range p.columns {
		text += fmt.Sprintf("      %s: %s\n", c.Name, c.Type)
	}
	p.write("bulkhead.yaml", text)
	return p
}

func (p *project) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *project) write(name, content string) {
	p.Helper()
	path := filepath.Join(p.folder, name)
	p.must(os.MkdirAll(filepath.Dir(path), 0o750))
	p.must(os.WriteFile(path, []byte(content), 0o600))
}

// run checks a command's exit status and some words of its output, which it returns.
func (p *project) run(status int, args []string, words ...string) string {
	p.Helper()
	var stderr bytes.Buffer
	command := exec.CommandContext(p.Context(), "bulkhead", args...)
	command.Dir, command.Stderr = p.folder, &stderr
	output, err := command.Output()
	if command.ProcessState.ExitCode() != status {
		p.Fatalf("%s: got %v, want status %d\n%s%s", args, err, status, output, &stderr)
	}
	for _, word := range words {
		if !strings.Contains(string(output), word) {
			p.Fatalf("%s does not mention %q:\n%s", args, word, output)
		}
	}
	return string(output)
}

func (p *project) mustAnswer(query string, want ...[]string) {
	p.Helper()
	got, err := csv.NewReader(strings.NewReader(p.run(0, []string{"query", "--csv", query}))).ReadAll()
	p.must(err)
	if got = got[1:]; len(got) != len(want) {
		p.Fatalf("got %d rows, want %d", len(got), len(want))
	}
	for i := range got {
		if !slices.Equal(got[i], want[i]) {
			p.Fatalf("\n got %q\nwant %q", got[i], want[i])
		}
	}
}

var load = []string{"load"}

// Each tenant sends the same table in a dialect of its own, and then in another.
func TestEveryDialectGivesTheSameWarehouse(t *testing.T) {
	const tenants = 20
	for seed := range uint64(3) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			p, r := newProject(t, filetest.EveryType), rand.New(rand.NewPCG(seed, 4))
			data := filetest.RandomData(r, p.columns, 1+r.IntN(200))
			var want [][]string
			for _, row := range data.Rows {
				want = append(want, append(slices.Clone(row), fmt.Sprint(tenants)))
			}
			for _, outcome := range []string{"Added", "No published row changed"} {
				p.must(os.RemoveAll(filepath.Join(p.folder, "in")))
				for tenant := range tenants {
					dialect := filetest.RandomDialect(r)
					t.Logf("%d: %+v", tenant, dialect)
					_, err := filetest.Write(t.Context(), filepath.Join(p.folder, "in", fmt.Sprint(tenant), "t"), dialect, data)
					p.must(err)
				}
				p.run(0, load, outcome)
				p.mustAnswer("select columns(* exclude org)::text, count(*) from t group by all order by min(row_id)", want...)
			}
		})
	}
}

func TestWideLineInTheMiddleOfAMillion(t *testing.T) {
	p := newProject(t, "id integer, town text")
	content := []byte("id,town\n")
	for line := 2; line <= 1_000_001; line++ {
		if content = fmt.Appendf(content, "%d,Pula\n", line); line == 500_000 {
			content = append(content[:len(content)-1], ",extra\n"...)
		}
	}
	p.write("in/A/t.csv", string(content))
	p.run(0, load)
	p.mustAnswer("select town, count(*), count(*) filter (id = 500000) from t group by town", []string{"Pula", "999999", "0"})
	p.run(0, []string{"errors", "--json"}, `"rules":["format"]`, `"line":500000`)
}

func TestWorkbookAsASpreadsheetSavesIt(t *testing.T) {
	p := newProject(t, "id integer, town text, fee decimal(5,2), day date")
	book := excelize.NewFile()
	p.must(book.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: new(true)}))
	p.must(book.SetSheetName("Sheet1", "Fees"))
	day := time.Date(2024, time.January, 31, 0, 0, 0, 0, time.UTC)
	for i, row := range [][]any{{"ID", "Town", "Fee", "Day"}, {1, nil, 1.5, day}, {"2", "Pula", "2.50", "2024-02-01"}, {3, "Krk", "free", day}} {
		p.must(book.SetSheetRow("Fees", fmt.Sprint("A", i+1), &row))
	}
	content, err := book.WriteToBuffer()
	p.must(err)
	p.write("in/A/t.xlsx", content.String())
	p.run(0, load)
	p.mustAnswer("select * exclude org from t order by id", []string{"1", "", "1.50", "2024-01-31"}, []string{"2", "Pula", "2.50", "2024-02-01"})
	p.run(0, []string{"errors"}, "Fees", "C4")
}

func TestFilePastALimitFailsItsTenantOnly(t *testing.T) {
	p := newProject(t, "id integer, town text")
	p.write("in/deep/t.jsonl", `{"id":`+strings.Repeat("[", 200)+strings.Repeat("]", 200)+"}")
	p.write("in/long/t.csv", "id,town\n1,Split\n2,"+strings.Repeat("x", 16<<20))
	p.write("in/wide/t.csv", "id,town"+strings.Repeat(",x", 4095))
	p.write("in/sound/t.csv", "id,town\n1,"+strings.Repeat("x", 16<<20-2)+"\n")
	p.run(3, load, "limit of 128", "limit of 16 MiB", "limit of 4096 columns")
	p.mustAnswer("select org, length(town) from t", []string{"sound", "16777214"})
}
