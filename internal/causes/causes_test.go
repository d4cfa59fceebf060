package causes

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"testing"

	"github.com/bulkhead/bulkhead/internal/report"
)

func row(table, fragment string, id int, faults ...report.Fault) report.ErrorRow {
	r := report.ErrorRow{Table: table, Fragment: fragment, Line: int64(id), Key: []string{strconv.Itoa(id)}, Faults: faults}
	for _, f := range faults {
		r.Rules = append(r.Rules, f.Rule)
	}
	return r
}

func breaks(rule string) report.Fault { return report.Fault{Rule: rule} }

func refers(table string, id int) report.Fault {
	return report.Fault{Rule: "reference:" + table, Parent: table, ParentKey: []string{strconv.Itoa(id)}}
}

func scan(rows ...report.ErrorRow) Scan {
	return generate(len(rows), func(i int) report.ErrorRow { return rows[i] })
}

func generate(n int, build func(int) report.ErrorRow) Scan {
	return func(yield func(report.ErrorRow) error) error {
		for i := range n {
			if err := yield(build(i)); err != nil {
				return err
			}
		}
		return nil
	}
}

func groupsMustBe(t *testing.T, listed, others Scan, want ...string) {
	t.Helper()
	groups, err := Find(listed, others, 2)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, g := range groups {
		text := fmt.Sprintf("%s %v causes=%d rows=%d dependents=%v:", g.Table, g.Rules, g.Causes, g.Rows, g.Dependents)
		for _, e := range g.Examples {
			if g.Missing {
				text += fmt.Sprintf(" missing%v%v", e.MissingKey, e.Dependents)
			} else {
				text += fmt.Sprintf(" %s/%d%v", e.Row.Fragment, e.Row.Line, e.Dependents)
			}
		}
		got = append(got, text)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%q\nwant\n%q", got, want)
	}
}

func TestAMissingParentIsOneCause(t *testing.T) {
	exams := generate(200, func(i int) report.ErrorRow { return row("exam", "A", i, refers("student", 4)) })
	groupsMustBe(t, exams, scan(), "student [reference:student] causes=1 rows=200 dependents=[{exam 200}]: missing[4][{exam 200}]")
}

func TestConsequencesAreCountedUnderTheInvalidRow(t *testing.T) {
	groupsMustBe(t, scan(
		row("appeal", "A", 1, refers("exam", 1)),
		row("exam", "A", 1, refers("student", 2)),
		row("exam", "A", 2, refers("student", 2)),
		row("exam", "A", 3, breaks("check:grade"), refers("student", 2)),
		row("student", "A", 1, breaks("not_null:name")),
		row("student", "A", 2, breaks("not_null:name")),
	), scan(),
		"student [not_null:name] causes=2 rows=5 dependents=[{exam 2} {appeal 1}]: A/2[{exam 2} {appeal 1}] A/1[]",
		"exam [check:grade] causes=1 rows=1 dependents=[]: A/3[]")
}

func TestACauseOutsideTheFilterIsShownAndNotCounted(t *testing.T) {
	groupsMustBe(t, scan(row("exam", "A", 1, refers("student", 2))),
		scan(row("student", "A", 1, breaks("key")), row("student", "A", 2, breaks("not_null:name"))),
		"student [not_null:name] causes=1 rows=1 dependents=[{exam 1}]: A/2[{exam 1}]")
}

func TestExamplesComeFromDifferentFragments(t *testing.T) {
	rows := generate(5000, func(i int) report.ErrorRow { return row("exam", []string{"A", "B"}[i/2500], i, breaks("check:grade")) })
	groupsMustBe(t, rows, scan(), "exam [check:grade] causes=5000 rows=5000 dependents=[]: A/0[] B/2500[]")
}

func TestALoopIsEnteredWhereItBroke(t *testing.T) {
	groupsMustBe(t, scan(
		row("staff", "A", 1, refers("staff", 2)),
		row("staff", "A", 2, refers("staff", 1), refers("unit", 9)),
	), scan(), "unit [reference:unit] causes=1 rows=2 dependents=[{staff 2}]: missing[9][{staff 2}]")
}

func TestAClosedLoopLosesNoRow(t *testing.T) {
	groupsMustBe(t, scan(row("staff", "A", 1, refers("staff", 2)), row("staff", "A", 2, refers("staff", 1))), scan(),
		"staff [reference:staff] causes=1 rows=2 dependents=[{staff 1}]: A/1[{staff 1}]")
}

func TestAWarningIsNobodysCause(t *testing.T) {
	parent := row("staff", "A", 1, breaks("check:pay"))
	parent.Warning = true
	groupsMustBe(t, scan(parent, row("staff", "A", 2, refers("staff", 1))), scan(row("staff", "A", 1, breaks("key"))),
		"staff [check:pay] causes=1 rows=1 dependents=[]: A/1[]",
		"staff [key] causes=1 rows=1 dependents=[{staff 1}]: A/1[{staff 1}]")
}

func TestALongChainHasOneCauseAndKeepsNoText(t *testing.T) {
	const depth = 100_000
	var before, during runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	chain := generate(depth, func(i int) report.ErrorRow {
		if i == depth-1 && during.HeapAlloc == 0 {
			runtime.GC()
			runtime.ReadMemStats(&during)
		}
		return row("staff", "A", i, refers("staff", i+1))
	})
	groupsMustBe(t, chain, scan(), "staff [reference:staff] causes=1 rows=100000 dependents=[{staff 100000}]: missing[100000][{staff 100000}]")
	if perRow := (during.HeapAlloc - before.HeapAlloc) / depth; perRow > 120 {
		t.Errorf("%d bytes are kept for each row", perRow)
	}
}

func TestAFailedScanIsReported(t *testing.T) {
	broken := errors.New("broken")
	if _, err := Find(func(func(report.ErrorRow) error) error { return broken }, scan(), 1); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
}
