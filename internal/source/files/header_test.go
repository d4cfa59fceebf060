package files_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/catalog"
)

func TestTheBestRowIsTheHeader(t *testing.T) {
	for name, content := range map[string]string{
		"t.csv":  "Sorted by,Name,\nname,mail,town\nAnn,a@b,Pula\n",
		"t.xlsx": workbook(t, "", textRow("Sorted by", "Name")+textRow("name", "mail", "town")+textRow("Ann", "a@b", "Pula")),
	} {
		d := newDrop(t, name, "name text, mail text, town text")
		d.Column("mail").Optional, d.Column("town").Optional = true, true
		d.write(name, content)
		mustEqual(t, d.mustLoad("3:Ann|a@b|Pula").Notices)
	}
}

func TestAFileWithNoDeclaredColumnFails(t *testing.T) {
	for name, content := range map[string]string{"t.csv": "<html>\n<body>error</body>\n", "t.json": `{"error": "denied"}`} {
		d := newDrop(t, name, towns)
		d.Column("id").Optional, d.Column("town").Optional = true, true
		d.write(name, content)
		d.mustFail("none of the table's columns")
	}
}

func TestOneRowAboveTheHeaderIsReported(t *testing.T) {
	d := newDrop(t, "t.csv", towns)
	d.write("t.csv", "1,a\nid,town\n2,b\n")
	mustMention(t, strings.Join(d.mustLoad("3:2|b").Notices, ""), "above the header on line 2")
}

func TestSurplusCellAfterFreeTextIsAnError(t *testing.T) {
	d := newDrop(t, "t.csv", "id integer, x text, y text")
	d.write("t.csv", "id,x,y\n1,a,b,\n2,a,b\n3,a,b\n")
	d.mustLoad("2:!format", "3:2|a|b", "4:3|a|b")
}

func TestAWrongDelimiterIsNamed(t *testing.T) {
	d := newDrop(t, "t.csv", towns)
	d.Settings.Delimiter = ";"
	d.write("t.csv", "id,town\n1,a\n")
	d.mustFail(`delimiter is set to ";"`)
}

func TestDoubtsInAWorkbookNameTheSheet(t *testing.T) {
	d := newDrop(t, "t.xlsx", "id integer, day date")
	d.write("t.xlsx", workbook(t, "", textRow("id", "day")+textRow("1", "01/02/2024")))
	d.mustFail(`cell B2 of the sheet "S1"`)
	d.Name = "s1"
	d.write("t.xlsx", workbook(t, "", textRow("id", "day"), textRow("id", "day")))
	mustMention(t, strings.Join(d.mustLoad().Notices, ""), `not "S2"`, "set sheet")
}

func TestAnEmptyDocumentHasEmptyText(t *testing.T) {
	d := newDrop(t, "*.md", "path text, text text")
	d.Settings.Format = catalog.FormatDocument
	d.write("a.md", "")
	d.mustLoad("1:a.md|")
}

func TestNoticesOfAListing(t *testing.T) {
	d := newDrop(t, "t.*", towns)
	for _, name := range []string{"t.csv", "t.csv.md5", "t.done"} {
		d.write(name, "id,town\n")
	}
	mustEqual(t, d.mustList("t.csv  whole").Notices)
	d.From = filepath.Base(d.Source.Folder) + "/t.csv"
	mustMention(t, strings.Join(d.list().Notices, ""), "may have to be t.csv")
}
