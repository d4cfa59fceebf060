package layout

import (
	"strings"
	"testing"
)

func TestArrange(t *testing.T) {
	const exam, pupil = ":exam_id,grade,day,fee", ":pupil_id,name"
	for _, test := range []struct{ name, files, want string }{
		{"a folder each", "A/exam.csv" + exam + " B/exam.csv" + exam + " course.csv:code,title", "course=course.csv exam={tenant}/exam.csv"},
		{"formats differ", "north/exam.csv" + exam + " south/exam.xlsx" + exam, "exam={tenant}/exam.*"},
		{"in the name", "exam_HEI1.csv" + exam + " exam_HEI2.csv" + exam, "exam=exam_{tenant}.csv"},
		{"as the name", "exam/leeds.csv" + exam + " exam/york.csv" + exam, "exam=exam/{tenant}.csv"},
		{"in both", "leeds/leeds-exam.csv" + exam + " york/york-exam.csv" + exam, "exam={tenant}/{tenant}-exam.csv"},
		{"dated", "A1/exam-2024-01.csv" + exam + " A1/exam-2024-02.csv" + exam + " B2/exam-2024-01.csv" + exam, "exam={tenant}/exam-*.csv"},
		{"dated folders", "2024/01/exam.csv" + exam + " 2024/02/exam.csv" + exam, "exam=*/*/exam.csv"},
		{"parts", "exam/part-0001.parquet" + exam + " exam/part-0002.parquet" + exam, "exam=exam/part-*.parquet"},
		{"key=value", "exam/year=2024/org=a/data.csv" + exam + " exam/year=2024/org=b/data.csv" + exam, "exam=exam/year={year}/org={org}/data.csv"},
		{"only one sends it", "north/exam.csv" + exam + " north/pupil.csv" + pupil + " south/exam.csv" + exam, "exam={tenant}/exam.csv pupil={tenant}/pupil.csv"},
		{"folders of tables", "exam/data.csv" + exam + " pupil/data.csv" + pupil, "exam=exam/data.csv pupil=pupil/data.csv"},
		{"alike, but tables", "category.csv:category_id,name,at language.csv:language_id,name,at", "category=category.csv language=language.csv"},
		{"a copy", "exam.csv" + exam + " exam.xlsx" + exam, "exam=exam.csv !exam.xlsx"},
		{"another case", "A1/exam.csv" + exam + " B1/exam.csv" + exam + " C1/Exam.csv" + exam, "exam={tenant}/exam.csv !C1/Exam.csv"},
		{"tenants of two words", "sales_new_york_2024.csv" + exam + " sales_new_delhi_2024.csv" + exam + " sales_rome_2024.csv" + exam, "sales=sales_{tenant}_20*.csv"},
		{"one header is off", "a/sale.csv:id,total b/sale.csv:id,total c/sale.csv:id,totl", "sale={tenant}/sale.csv !c/sale.csv"},
		{"one name is off", "a/exams.csv" + exam + " b/exams.csv" + exam + " c/exam.csv" + exam, "exams={tenant}/exams.csv !c/exam.csv"},
		{"a second download", "a/exam.csv" + exam + " a/exam(1).csv" + exam + " b/exam.csv" + exam, "exam={tenant}/exam.csv !a/exam(1).csv"},
		{"a year alone", "2024.csv" + exam, "2024=2024.csv"},
		{"years", "2023.csv" + exam + " 2024.csv" + exam, "data=*.csv"},
		{"braces", "a{b}.csv" + exam, "a_b=a*b*.csv"},
	} {
		var files []File
		for _, file := range strings.Fields(test.files) {
			path, header, _ := strings.Cut(file, ":")
			files = append(files, File{Path: path, Header: strings.Split(header, ",")})
		}
		tables, strays := Arrange("drop", "", files)
		var got []string
		for _, table := range tables {
			got = append(got, table.Name+"="+table.From)
		}
		for _, stray := range strays {
			got = append(got, "!"+stray.Path)
		}
		if got := strings.Join(got, " "); got != test.want {
			t.Errorf("%s: got %s, want %s", test.name, got, test.want)
		}
	}
}

func TestOneTenantIsFoundOnlyIfExpected(t *testing.T) {
	files := []File{{Path: "north/exam.csv", Header: []string{"id"}}}
	for wish, want := range map[string]string{"": "north/exam.csv", "exam": "north/exam.csv", "school": "{school}/exam.csv"} {
		if tables, _ := Arrange("drop", wish, files); tables[0].From != want {
			t.Errorf("with the tenant %q: got %s, want %s", wish, tables[0].From, want)
		}
	}
}
