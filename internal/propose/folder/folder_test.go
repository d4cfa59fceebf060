package folder

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/propose"
	"github.com/bulkhead/bulkhead/internal/source/files/filetest"
)

func proposeFor(t *testing.T, folder string) *propose.Proposal {
	t.Helper()
	p, err := Propose(t.Context(), Options{Folder: folder, Spelled: folder})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEveryDialectGivesOneProposal(t *testing.T) {
	const columns = "exam_id integer, code text, fee decimal(9,2), passed boolean, taken_on date, marked_at timestamp"
	data := filetest.Data{Columns: filetest.Table("", "", columns).Columns}
	for n := range 40 {
		data.Rows = append(data.Rows, []string{
			strconv.Itoa(n), fmt.Sprintf("%03d", n%7), fmt.Sprintf("%d.25", 90*n), strconv.FormatBool(n%2 == 0),
			fmt.Sprintf("2024-03-%02d", 1+n%28), fmt.Sprintf("2024-03-%02d 09:30:00", 1+n%28),
		})
	}
	want := slices.Sorted(strings.SplitSeq("tenant text, "+columns, ", "))
	for seed := range uint64(25) {
		r, folder := rand.New(rand.NewPCG(seed, 1)), t.TempDir()
		var dialects []filetest.Dialect
		for _, tenant := range []string{"north", "south", "west"} {
			d := filetest.RandomDialect(r)
			if d.Booleans[0] == "0" { // only a declaration makes a truth of 0 and 1
				d.Booleans = [2]string{}
			}
			// The writer gives a workbook's dates a format that shows a time, which makes them timestamps.
			d.QuoteAll = d.QuoteAll || d.Format == catalog.FormatXLSX
			must(t, os.Mkdir(filepath.Join(folder, tenant), 0o750))
			_, err := filetest.Write(t.Context(), filepath.Join(folder, tenant, "exam"), d, data)
			must(t, err)
			dialects = append(dialects, d)
		}
		p := proposeFor(t, folder)
		var got []string
		for _, c := range p.Tables[0].Columns {
			got = append(got, strings.ToLower(c.Name)+" "+c.Type.String())
		}
		slices.Sort(got)
		key := p.Tables[0].Key
		if len(p.Tables) != 1 || len(p.Warnings) > 0 || !slices.Equal(got, want) || !key.Holds() || strings.ToLower(fmt.Sprint(key.Columns)) != "[tenant exam_id]" {
			t.Errorf("seed %d, with %+v:\n%s%q", seed, dialects, p.YAML(), p.Warnings)
		}
	}
}

func TestEachSheetIsATable(t *testing.T) {
	folder := t.TempDir()
	for _, tenant := range []string{"HEI1", "HEI2"} {
		book := excelize.NewFile()
		must(t, book.SetCellStr("Sheet1", "A1", "Returns for 2024"))
		for sheet, rows := range map[string][][]string{
			"Pupils": {{"Pupil ID", "Name"}, {"1", "Ana"}, {"2", "Ivo"}},
			"Exams":  {{"Exam ID", "Pupil ID", "Grade"}, {"1", "2", "5"}},
		} {
			_, err := book.NewSheet(sheet)
			must(t, err)
			for i, row := range rows {
				must(t, book.SetSheetRow(sheet, "A"+strconv.Itoa(i+1), &row))
			}
		}
		must(t, book.SaveAs(filepath.Join(folder, tenant+".xlsx")))
	}
	p := proposeFor(t, folder)
	var got []string
	for _, table := range p.Tables {
		got = append(got, fmt.Sprintf("%s %s %s %v %d", table.Name, table.From, table.Sheet, table.Key.Columns, len(table.References)))
	}
	if want := []string{"Exams {tenant}.xlsx Exams [tenant exam_id] 1", "Pupils {tenant}.xlsx Pupils [tenant pupil_id] 0"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestParquetKeepsItsTypes(t *testing.T) {
	folder := t.TempDir()
	must(t, filetest.WriteQuery(t.Context(), filepath.Join(folder, "t.parquet"),
		`select 1::bigint, '\xff'::blob, 1.5::double, '123', {'a': 1}, [1.5], 1.234::decimal(5,3), null::date`))
	p := proposeFor(t, folder)
	var got []string
	for _, c := range p.Tables[0].Columns {
		got = append(got, c.Type.String())
	}
	if want := "bigint blob double text json json decimal(5,3) date"; strings.Join(got, " ") != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestLateKeyOfJSON(t *testing.T) {
	folder := t.TempDir()
	rows := strings.Repeat(`{"a": 1}`+"\n", 5000) + `{"a": 2, "late": true}` + "\n"
	must(t, os.WriteFile(filepath.Join(folder, "event.jsonl"), []byte(rows), 0o600))
	if c := proposeFor(t, folder).Tables[0].Column("late"); c == nil || c.Type.Kind != catalog.Boolean {
		t.Errorf("the column late is %+v", c)
	}
}

func TestKeyIsOnlySuggestedIfNotAllRowsWereCompared(t *testing.T) {
	folder := t.TempDir()
	must(t, os.WriteFile(filepath.Join(folder, "exam.csv"), []byte("id,grade\n1,5\n2,5\n3,5\n3,4\n"), 0o600))
	found, err := find(t.Context(), folder)
	must(t, err)
	tables := arrange(&propose.Proposal{Sources: []*propose.Source{{Name: "files", Folder: folder}}}, found, Options{Folder: folder})
	exam := tables[0]
	must(t, exam.survey(t.Context()))
	must(t, exam.prove(t.Context(), chooseTypes(tables), 3))
	if exam.findKey(tables, ""); exam.Key.Holds() || !strings.Contains(exam.Key.Comment, "first 3 rows") {
		t.Errorf("the key is %+v", exam.Key)
	}
}
