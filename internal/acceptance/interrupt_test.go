package acceptance

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"github.com/bulkhead/bulkhead/internal/report"
	"github.com/bulkhead/bulkhead/internal/service"
)

const schools = `
tables:
  student:
    source: drop
    from: "{school}/student.csv"
    columns: {school: text, id: integer, name: text not null}
    key: [school, id]
    fragment: {by: [school]}
  exam:
    source: drop
    from: "{school}/exam.csv"
    changes: append
    columns: {school: text, id: integer, student: integer, grade: integer}
    key: [school, id]
    references: {student: {columns: [school, student], table: student}}
    fragment: {via: student}
`

// beforeSecondLoad gives a project whose next load inserts, replaces, deletes, holds, waits and retains.
func beforeSecondLoad(t *testing.T) *project {
	p := newProject(t, schools)
	for _, school := range []string{"A", "B", "C"} {
		p.write(school+"/student.csv", "id,name", "1,a", "2,b", "3,c")
		p.write(school+"/exam.csv", "id,student,grade", "1,1,5", "2,2,4")
	}
	p.load()
	p.write("A/student.csv", "id,name", "1,changed", "2,b", "4,new")
	p.write("A/exam.csv", "id,student,grade", "1,1,5", "2,2,4", "2,4,3", "3,4,1")
	p.write("B/student.csv", "id,name", "1,a", "2,b", "3,", "4,new")
	p.write("B/exam.csv", "id,student,grade", "1,1,5", "2,2,4", "3,4,1")
	p.write("C/student.csv", "id,name", "1,a")
	p.write("C/exam.csv", "id,student,grade", "1,1,5", "2,2,4", "3,1,bad")
	p.write("D/student.csv", "id,name", "1,a")
	return p
}

// undisturbed runs the second load, and returns what it leaves and the statements that it ran.
func undisturbed(t *testing.T) (after, statements []string) {
	p := beforeSecondLoad(t)
	p.close() // a killed load opens the warehouse too
	p.trace = func(statement string) { statements = append(statements, statement) }
	p.load()
	p.trace = nil
	return p.everything(), statements
}

// everything is all that a user can see.
func (p *project) everything() []string {
	p.Helper()
	status, err := p.service().Status(p.Context(), firstDay.Add(9*day))
	p.must(err)
	cycles, err := p.service().History(p.Context(), 0)
	p.must(err)
	lines := []string{fmt.Sprintf("cycle %d of %d, timeliness %.9f", status.Cycle, len(cycles), status.Timeliness)}
	return slices.Concat(lines, p.outcome(status))
}

// outcome is the fragments, the errors with their values, and each table's columns and rows.
func (p *project) outcome(status report.Status) []string {
	p.Helper()
	lines := fragmentLines(status)
	for _, warnings := range []bool{false, true} {
		rows := p.errors(report.ErrorFilter{Warnings: warnings})
		for i, line := range errorLines(rows) {
			lines = append(lines, fmt.Sprint(line, rows[i].Values))
		}
	}
	lines = append(lines, p.query("show tables")...)
	for _, t := range status.Tables {
		lines = append(lines, p.query(fmt.Sprintf("select '%s', * from %[1]s", t.Table))...)
		lines = append(lines, fmt.Sprint(p.query("describe "+t.Table)))
	}
	return lines
}

// Each load is cancelled one statement later than the last, until one gets through.
func TestCancelAtEveryStatement(t *testing.T) {
	t.Parallel()
	after, statements := undisturbed(t)
	p := beforeSecondLoad(t)
	before := p.everything()
	for n := 1; ; n++ {
		ctx, cancel := context.WithCancel(t.Context())
		left := n
		p.trace = func(string) {
			if left--; left == 0 {
				cancel()
			}
		}
		_, err := p.service().Load(ctx, service.LoadOptions{Now: p.now})
		p.trace = nil
		cancel()
		if err == nil {
			if n < len(statements)/2 {
				t.Fatalf("a load of %d statements went on when it was cancelled at statement %d", len(statements), n)
			}
			break
		}
		if !errors.Is(err, context.Canceled) {
			t.Fatalf("cancelled at statement %d: %v", n, err)
		}
		p.same(fmt.Sprint("cancelled at statement ", n), p.everything(), before)
	}
	p.same("after the cancelled loads", p.everything(), after)
}

// These tell a copy of the test program which project to load, and after which statement to die.
const (
	victimProject   = "BULKHEAD_TEST_VICTIM_PROJECT"
	victimStatement = "BULKHEAD_TEST_VICTIM_STATEMENT"
)

func TestKilledLoad(t *testing.T) {
	if dir := os.Getenv(victimProject); dir != "" {
		loadUntilKilled(t, dir)
	}
	t.Parallel()
	after, statements := undisturbed(t)
	p := beforeSecondLoad(t)
	before := p.everything()
	p.close()
	file := filepath.Join(p.dir, "warehouse.duckdb")
	saved, err := os.ReadFile(file)
	p.must(err)

	// Only a commit changes what a killed process leaves, so the places to try are on both sides of each.
	if statements[len(statements)-1] != "commit" {
		t.Fatalf("a load is expected to end with its commit: %v", statements)
	}
	for i, statement := range statements {
		if statement != "commit" && statements[i+1] != "commit" {
			continue
		}
		p.must(os.WriteFile(file, saved, 0o600))
		victim := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestKilledLoad$")
		victim.Env = append(os.Environ(), victimProject+"="+p.dir, victimStatement+"="+strconv.Itoa(i+1))
		if out, err := victim.CombinedOutput(); err == nil || err.Error() != "signal: killed" {
			t.Fatalf("the load was not killed at statement %d: %v\n%s", i+1, err, out)
		}
		when := fmt.Sprintf("killed after statement %d, %s", i+1, statement)
		if i < len(statements)-1 {
			p.same(when, p.everything(), before)
			p.now = firstDay.Add(day)
			p.load()
		}
		p.same(when+", and loaded", p.everything(), after)
		p.close()
	}
}

func loadUntilKilled(t *testing.T, dir string) {
	p := &project{T: t, dir: dir, now: firstDay.Add(day)}
	left, err := strconv.Atoi(os.Getenv(victimStatement))
	p.must(err)
	p.trace = func(string) {
		if left--; left == 0 {
			p.must(syscall.Kill(os.Getpid(), syscall.SIGKILL))
			select {}
		}
	}
	p.load()
	t.Fatal("the load ended")
}
