package acceptance

import (
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/report"
)

func TestRowWithoutAKeyFollowsItsParentIntoAHeldFragment(t *testing.T) {
	t.Parallel()
	p := newProject(t, `
tables:
  task: {source: drop, from: task.csv, columns: {id: integer, org: text}, key: [id], fragment: {by: [org]}}
  note:
    source: drop
    from: note.csv
    columns: {task: integer, n: integer}
    references: {task: {columns: [task], table: task}}
    fragment: {via: task}
`)
	p.write("task.csv", "id,org", "1,A", "2,B")
	p.write("note.csv", "task,n", "1,1", "2,bad")
	p.load()

	p.write("task.csv", "id,org", "1,B", "2,B")
	if got := p.load().Tables[1].Fragments; len(got) != 1 || got[0].PendingRows != 1 || got[0].Completeness != 0 {
		t.Errorf("got %+v, want B alone, with its one valid row pending", got)
	}

	p.allow("note", "B", "1")
	p.load()
	p.same("notes", p.query("from note"), []string{"1,1"})
}

// Every tenant may see (all).
func TestErrorNeverMovesIntoAll(t *testing.T) {
	t.Parallel()
	p := newProject(t, sales)
	p.write("sale.csv", "id,n", "1,1", "2,")
	p.load()
	p.configure(strings.Replace(sales, "n: integer", "n: integer not null", 1) + "    fragment: {by: [n]}\n")
	p.load()
	p.same("errors", errorLines(p.errors(report.ErrorFilter{})), []string{"sale (none): sale.csv:3 [not_null:n] against=[]"})
}

func TestErrorIsListedOnceAfterItsFileIsRenamed(t *testing.T) {
	t.Parallel()
	p := newProject(t, sales)
	p.write("sale.csv", "id,n", "1,1")
	p.load()
	// The published row keeps the old name in use.
	p.write("sale.csv", "id,n", "1,x")
	p.load()
	p.remove("sale.csv")
	p.write("sale2.csv", "id,n", "1,x")
	p.load()
	p.same("errors", errorLines(p.errors(report.ErrorFilter{})), []string{"sale (all): sale2.csv:2 [type:n] against=[]"})
}
