package acceptance

import (
	"errors"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/service"
)

const editedExams = `
  exam:
    source: drop
    from: exam.csv
    columns: {id: integer, student: integer, grade: integer}
    key: [id]
    references: {student: {columns: [student], table: student}}
    fragment: {via: student}
    checks: {grade: grade <= 5}
    threshold: unlimited
`

const edited = `
tables:
  student:
    source: drop
    from: student.csv
    columns: {id: integer, school: text, year: integer, code: text}
    key: [id]
    fragment: {by: [school]}
    threshold: unlimited
` + editedExams

func newEdited(t *testing.T, configuration string) *project {
	p := newProject(t, configuration)
	p.write("student.csv", "id,school,year,code,town", "1,A,1,007,Split", "2,A,2,7,Pula", "3,B,1,x,NA", "4,B,1.5,9,Rab", "5,,3,,", "6,C,4,6,Krk", "6,C,5,5,Krk")
	p.write("exam.csv", "id,student,grade", "1,1,5", "2,2,7", "3,3,1", "4,4,2", "5,5,3", "6,6,4", "7,9,9", "8,,1", "9,1,5", "9,3,4")
	p.write("other.csv", "id,student,grade", "1,1,5", "20,2,2")
	return p
}

// Each edit is made, and then undone. No file changes.
func TestEditedConfigurationEqualsAFirstLoad(t *testing.T) {
	const byYear = "{cases: {young: year < 3, old: year >= 3}}"
	for name, replacements := range map[string][]string{
		"column added":       {"code: text", "code: text, town: text"},
		"column dropped":     {", code: text", ""},
		"column renamed":     {"code: text", "pin: {type: text, from: code}"},
		"columns reordered":  {"year: integer, code: text", "code: text, year: integer"},
		"column narrowed":    {"code: text", "code: integer"},
		"column widened":     {"year: integer", "year: double"},
		"column's source":    {"code: text", "code: {type: text, from: town}"},
		"column computed":    {"code: text", "code: {type: text, expr: upper(town)}"},
		"nulls":              {"from: student.csv", "from: student.csv\n    nulls: ['', x]"},
		"not null":           {"code: text", "code: text not null"},
		"key retyped":        {"id: integer", "id: text", "student: integer", "student: text"},
		"key widened":        {"key: [id]\n    references", "key: [id, student]\n    references"},
		"key dropped":        {"key: [id]\n    references", "references"},
		"fragment column":    {"by: [school]", "by: [year, school]"},
		"fragment cases":     {"{by: [school]}", byYear},
		"fragments dropped":  {"fragment: {by: [school]}", ""},
		"via to by":          {"via: student", "by: [grade]"},
		"unique":             {"fragment: {by", "unique: [[year]]\n    fragment: {by"},
		"check changed":      {"grade <= 5", "grade >= 2"},
		"check renamed":      {"{grade: grade", "{mark: grade"},
		"check of a parent":  {"fragment: {by", "checks: {year: year > 1}\n    fragment: {by"},
		"rules only warn":    {"checks:", "warn: ['check:grade', 'reference:student']\n    checks:"},
		"reference dropped":  {"references: {student: {columns: [student], table: student}}", "", "fragment: {via: student}", ""},
		"reference's column": {"columns: [student]", "columns: [grade]"},
		"other file":         {"exam.csv", "other.csv"},
		"table dropped":      {editedExams, ""},
		"table renamed":      {"  exam:", "  test:"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			configuration := strings.NewReplacer(replacements...).Replace(edited)
			p, fresh := newEdited(t, edited), newEdited(t, configuration)
			before, want := p.outcome(p.load()), fresh.outcome(fresh.load())
			if strings.Join(sorted(before), "\n") == strings.Join(sorted(want), "\n") {
				t.Fatal("the edit makes no difference")
			}
			p.configure(configuration)
			p.same("after the edit", p.outcome(p.loadWith(service.LoadOptions{AllowDrop: true})), want)
			p.configure(edited)
			p.same("after it was undone", p.outcome(p.loadWith(service.LoadOptions{AllowDrop: true})), before)
		})
	}
}

func TestEditThatDropsDataNeedsLeave(t *testing.T) {
	t.Parallel()
	p := newEdited(t, edited)
	p.load()
	before := p.everything()
	for old, replacement := range map[string]string{", code: text": "", "code: text": "code: integer", editedExams: ""} {
		p.configure(strings.Replace(edited, old, replacement, 1))
		_, err := p.service().Load(t.Context(), service.LoadOptions{})
		if _, ok := errors.AsType[*service.UsageError](err); !ok || !strings.Contains(err.Error(), "--allow-drop") {
			t.Errorf("without %q: got %v, want a refusal that names --allow-drop", old, err)
		}
		p.configure(edited)
		p.same("after a refused edit", p.everything(), before)
	}
}

func TestHeldRowsStayThoughANewRuleForbidsThem(t *testing.T) {
	t.Parallel()
	p := newProject(t, sales)
	p.write("sale.csv", "id,n", "1,1", "2,5")
	p.load()
	p.configure(strings.Replace(sales, "n > 0", "n > 1", 1))
	if f := p.load().Tables[0].Fragments[0]; f.State != "held" {
		t.Fatalf("got %+v, want it held", f)
	}
	p.same("rows", p.query("from sale"), []string{"1,1", "2,5"})
}
