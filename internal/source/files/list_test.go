package files_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/source"
	"github.com/bulkhead/bulkhead/internal/source/files"
	"github.com/bulkhead/bulkhead/internal/source/files/filetest"
)

const oneRow = "id\n1\n"

func TestPatternsAndPathOrder(t *testing.T) {
	d := newDrop(t, "{org}/**/exam_*.csv", "org text, id integer")
	for _, name := range []string{
		"A10/exam_1.csv", "A2/x/y/exam_.csv", "A2/exam_10.csv", "A2/exam_9.csv",
		"A2/other.csv", "A2/.old/exam_1.csv", ".trash/exam_1.csv", "A2/exam_3.csv.part", "A2/~$exam_4.csv",
	} {
		d.write(name, oneRow)
	}
	must(t, os.Symlink("..", d.path("A2/x/loop")))
	must(t, os.Symlink("A10", d.path("B")))
	must(t, os.Symlink("nowhere", d.path("stray")))
	listing := d.mustList("A2/exam_9.csv A2 whole", "A2/exam_10.csv A2 whole", "A2/x/y/exam_.csv A2 whole", "A10/exam_1.csv A10 whole", "B/exam_1.csv B whole")
	mustEqual(t, listing.Notices)
}

func TestPathValuesAreTyped(t *testing.T) {
	d := newDrop(t, "{org}/t.csv", "org integer, id integer")
	d.write("007/t.csv", "org,id\n9,1\n")
	d.write("x/t.csv", oneRow)
	want := []string{"007/t.csv 7 whole", "x/t.csv x whole"}
	rows := []string{"2:7|1", "2:!x|1"}
	if os.Mkdir(d.path("\xe8"), 0o750) == nil { // not every file system allows the name
		d.write("\xe8/t.csv", oneRow)
		want, rows = []string{want[0], `\xe8/t.csv \xe8 whole`, want[1]}, []string{rows[0], `2:!\xe8|1`, rows[1]}
	}
	d.mustList(want...)
	d.mustLoad(rows...)
}

func TestChangesAreSeen(t *testing.T) {
	d := newDrop(t, "t.csv", "id integer")
	d.write("t.csv", oneRow)
	d.mustLoad("2:1")
	d.Columns[0].NotNull = true
	d.mustList("t.csv  unchanged")

	info, err := os.Stat(d.path("t.csv"))
	must(t, err)
	d.write("t.csv", "id\n2\n")
	must(t, os.Chtimes(d.path("t.csv"), info.ModTime(), info.ModTime()))
	d.mustLoad("2:2")

	d.Source.Settings.Nulls = []string{"2"}
	d.mustLoad("2:∅")
	d.Columns[0].Type.Kind = catalog.Text
	d.mustLoad("2:∅")
	d.mustLoad()
	d.known["t.csv"] = source.Known{Name: "t.csv", Mark: []byte(`{"v":99}`)}
	d.mustLoad("2:∅")
	d.request.Full = true
	d.mustLoad("2:∅")
}

func TestVanishedFiles(t *testing.T) {
	d := newDrop(t, "{org}/*.csv", "org text, id integer")
	for _, name := range []string{"A/1.csv", "A/2.csv", "B/1.csv"} {
		d.write(name, oneRow)
	}
	d.mustLoad("2:A|1", "2:A|1", "2:B|1")
	must(t, os.Remove(d.path("A/1.csv")))
	must(t, os.RemoveAll(d.path("B")))
	listing := d.mustList("A/1.csv A gone", "A/2.csv A unchanged", "B failed")
	mustMention(t, listing.Failures["B"].Error(), "B/1.csv", "only a header")
	d.Changes = catalog.Append
	d.mustList("A/1.csv A gone", "A/2.csv A whole", "B/1.csv B gone")
}

func TestWhatCannotBeReadFailsItsPartOnly(t *testing.T) {
	d := newDrop(t, "{org}/*.csv", "org text, id integer")
	d.Changes = catalog.Append
	d.write("A/1.csv", oneRow)
	d.write("B/1.csv", oneRow)
	must(t, os.Symlink("A", d.path("C")))
	d.mustLoad("2:A|1", "2:B|1", "2:C|1")
	must(t, unix.Mkfifo(d.path("B/2.csv"), 0o600))
	must(t, os.Remove(d.path("C")))
	must(t, os.Symlink("unmounted", d.path("C")))
	d.mustList("A/1.csv A unchanged", "B failed", "C failed")
}

func TestEmptyAndMissingFolders(t *testing.T) {
	d := newDrop(t, "t.csv", "id integer")
	mustMention(t, strings.Join(d.mustList().Notices, ""), "no file matches t.csv")
	d.Source.Folder += "/absent"
	if _, err := files.New(d.Table).List(t.Context(), d.request); err == nil || !strings.Contains(err.Error(), "absent") {
		t.Fatalf("got %v, want an error that names the folder", err)
	}
}

func TestTenants(t *testing.T) {
	d := newDrop(t, "{org}/t.csv", "org text, fee decimal(7,3)")
	d.write("shared/A/t.csv", "fee\n1.234\n")
	d.write("shared/B/t.csv", "fee\n1.234\n")
	d.write("shared/C/t.csv", "fee\n9\n")
	d.write("own/t.csv", "fee\n1.234\n")
	tenants := []catalog.Tenant{{Name: "B", Settings: catalog.Settings{Decimal: ","}}, {Name: "C", Folder: d.path("own")}}
	d.Source.Folder, d.Source.TenantColumn, d.Source.Tenants = d.path("shared"), "org", tenants
	d.Settings.Decimal = "."
	d.mustLoad("2:A|1.234", "2:B|1234.000", "2:C|1.234")
	d.Source.Tenants = append(slices.Clone(tenants), catalog.Tenant{Name: "D", Folder: d.path("absent")})
	d.mustList("A/t.csv A unchanged", "B/t.csv B unchanged", "C/t.csv C unchanged", "D failed")
}

func TestNearMisses(t *testing.T) {
	d := newDrop(t, "{org}/exam.csv", "org text, id integer")
	near := []string{"A/exam (1).csv", "B/Exam.CSV", "C/exam.xlsx", "D/exams.csv", "E/exam.csv.gz", "exam.csv"}
	for _, name := range append([]string{"A/exam.csv", "A/exam_board.csv", "A/exam.pdf", "F/exam2.csv", "F/student.csv", "F/exam.csv.part"}, near...) {
		d.write(name, oneRow)
	}
	var got []string
	for _, notice := range d.list(d.Table, filetest.Table(d.Source.Folder, "{org}/exam2.csv", "id integer")).Notices {
		name, _, _ := strings.Cut(notice, " was ignored")
		got = append(got, name)
	}
	mustEqual(t, got, near...)
	for i := range 30 {
		d.write(fmt.Sprintf("G%d/EXAM.csv", i), oneRow)
	}
	if notices := d.list().Notices; len(notices) != 11 || !strings.HasPrefix(notices[10], "27 more") {
		t.Fatalf("got %q, want ten notices and a count", notices)
	}
}

func TestUnattendedLoadWaitsForAPartToSettle(t *testing.T) {
	d := newDrop(t, "{org}/*.csv", "org text, id integer")
	d.Source.Settle = time.Minute
	d.request = source.Request{Unattended: true, Now: time.Now()}
	for _, name := range []string{"A/1.csv", "A/2.csv", "B/1.csv"} {
		d.write(name, oneRow)
		if name != "A/2.csv" {
			must(t, os.Chtimes(d.path(name), time.Time{}, d.request.Now.Add(-time.Hour)))
		}
	}
	d.mustList("A/1.csv A unchanged", "A/2.csv A unchanged", "B/1.csv B whole")
	d.request.Now = d.request.Now.Add(time.Hour)
	d.mustLoad("2:A|1", "2:A|1", "2:B|1")
}

func TestFileThatChangesWhileItIsRead(t *testing.T) {
	d := newDrop(t, "t.csv", "id integer")
	d.write("t.csv", oneRow)
	unit := d.list().Units[0]
	var got []string
	for range 3 {
		reader, err := unit.Open(t.Context())
		must(t, err)
		must(t, reader.Next(source.NewBatch(d.Table)))
		d.write("t.csv", oneRow)
		_, err = reader.Finish()
		got = append(got, fmt.Sprintf("%.22v", err))
		must(t, reader.Close())
	}
	mustEqual(t, got, "the file must be read ", "the file must be read ", "the file changed while")
}
