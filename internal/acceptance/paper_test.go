package acceptance

import (
	"fmt"
	"math"
	"testing"

	"github.com/bulkhead/bulkhead/internal/report"
)

// The setting of Figures 6 to 9 in the paper on horizontal fragmentation that the README names.
const paperTables = `
tables:
  student:
    source: drop
    from: "{hei}/student.csv"
    columns: {hei: text, id: integer, year: integer}
    key: [hei, id]
    checks: {year: year between 1 and 5}
    decline: 0.002
    %[1]s
  exam:
    source: drop
    from: "{hei}/exam.csv"
    columns: {hei: text, id: integer, student: integer, grade: integer}
    key: [hei, id]
    references: {student: {columns: [hei, student], table: student}}
    checks: {grade: grade between 1 and 5}
    decline: 0.0006
    %[1]s
`

// paperDay says how a day's files differ from the first day's, in percent.
type paperDay struct {
	moreStudents, moreExams, updated int
	faults                           bool // HEI3 has one bad student and two bad exams
}

func (p *project) writePaperDay(d paperDay) {
	value := func(id, rows, bad int) int {
		switch {
		case id > rows-bad:
			return 7
		case id <= rows*d.updated/100:
			return 2
		}
		return 1
	}
	for hei, size := range map[string]int{"HEI1": 4000, "HEI2": 2000, "HEI3": 1000} {
		bad := 0
		if d.faults && hei == "HEI3" {
			bad = 1
		}
		students, exams := size*(100+d.moreStudents)/100, size*20*(100+d.moreExams)/100
		p.writeRows(hei+"/student.csv", "id,year", students, func(id int) string {
			return fmt.Sprintf("%d,%d", id, value(id, students, bad))
		})
		p.writeRows(hei+"/exam.csv", "id,student,grade", exams, func(id int) string {
			return fmt.Sprintf("%d,%d,%d", id, 1+id%(size-1), value(id, exams, 2*bad))
		})
	}
}

func TestPaperFigures(t *testing.T) {
	grows, changes := paperDay{moreStudents: 10, moreExams: 5, faults: true}, paperDay{updated: 5, faults: true}
	completeness := func(s report.Status) [3]float64 {
		return [3]float64{s.Tables[0].Completeness, s.Tables[1].Completeness, s.Completeness}
	}
	timeliness := func(s report.Status) [3]float64 {
		return [3]float64{s.Tables[0].Timeliness, s.Tables[1].Timeliness, s.Timeliness}
	}
	aged := func(decline, updated float64) float64 {
		return updated*math.Exp(-decline) + (1-updated)*math.Exp(-2*decline)
	}
	const byHEI = "fragment: {by: [hei]}"
	for _, c := range []struct {
		name, fragment           string
		second                   paperDay
		figures                  func(report.Status) [3]float64
		student, exam, warehouse float64
	}{
		{"6 completeness without fragments", "", grows, completeness, 7000.0 / 7699, 140000.0 / 146998, 0.930801},
		{"7 completeness with fragments", byHEI, grows, completeness, 7600.0 / 7699, 146000.0 / 146998, 0.990176},
		{"8 timeliness without fragments", "", changes, timeliness, aged(0.002, 0), aged(0.0006, 0), 0.997404},
		{"9 timeliness with fragments", byHEI, changes, timeliness, aged(0.002, 300.0/7000), aged(0.0006, 6000.0/140000), 0.997460},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, fmt.Sprintf(paperTables, c.fragment))
			p.writePaperDay(paperDay{})
			p.near("the first day's figure", c.figures(p.load())[2], 1)
			p.writePaperDay(c.second)
			p.load()
			got := c.figures(p.status())
			p.near("student", got[0], c.student)
			p.near("exam", got[1], c.exam)
			p.near("the warehouse", got[2], c.warehouse)
		})
	}
}
