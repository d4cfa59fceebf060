package files_test

import (
	"os"
	"strings"
	"testing"
)

func TestOneLateDateSettlesItsColumn(t *testing.T) {
	ambiguous := "id,day\n" + strings.Repeat("1,01/02/2024\n2,03/04/2024\n", 24_999)
	for late, want := range map[string][2]string{"25/04/2024": {"1|2024-02-01", "%d/%m/%Y"}, "04/25/2024": {"1|2024-01-02", "%m/%d/%Y"}} {
		d := newDrop(t, "t.csv", "id integer, day date")
		d.write("t.csv", ambiguous+"3,"+late+"\n")
		result, err := d.load()
		must(t, err)
		mustEqual(t, []string{result.Rows[0].String(), result.Rows[40_000].String(), result.Detected["date_format"]}, want[0], want[0], want[1])
	}
	d := newDrop(t, "t.csv", "id integer, day date")
	d.write("t.csv", ambiguous)
	d.mustFail("column day", `"01/02/2024" on line 2`, "date_format")
}

func TestReadings(t *testing.T) {
	const numbers, dates = "a decimal(9,3), b integer", "a date, b timestamp"
	for name, c := range map[string]struct {
		columns, content string
		want             []string // the rows, or else words of the failure
		fails            bool
	}{
		"point in a comma file":        {numbers, "a,b\n1.234,1.234\n\"1,234\",\"1,234\"\n", []string{"2:1.234|!1.234", "3:1234.000|1234"}, false},
		"another value proves comma":   {numbers, "a,b\n1.234,1.234\n\"1.234,50\",2\n", []string{"2:1234.000|1234", "3:1234.500|2"}, false},
		"a comma alone proves little":  {numbers, "a,b\n2.001,1\n\"2,5\",2\n", []string{`"2.001" on line 2`, "set decimal"}, true},
		"commas without points":        {numbers, "a,b\n\"2,001\",1\n\"2,5\",2\n", []string{"2:2.001|1", "3:2.500|2"}, false},
		"points do not settle slashes": {dates, "a,b\n05.04.2024,\n01/02/2024,\n25.04.2024,\n", []string{`"01/02/2024" on line 3`, "%d/%m/%Y"}, true},
		"nor in another column":        {dates, "a,b\n01/02/2024,25.04.2024\n", []string{"%d/%m/%Y"}, true},
		"junk among integers":          {numbers, "a,b\n1.234,\"1,5\"\n", []string{"2:1.234|!1,5"}, false},
		"semicolons with a comma":      {numbers, "a;b\n1,234;1 000\n12,5;2\n", []string{"2:1.234|1000", "3:12.500|2"}, false},
		"semicolons with a point":      {numbers, "a;b\n1.234;1\n0.125;2\n", []string{"2:1.234|1", "3:0.125|2"}, false},
		"semicolons without proof":     {numbers, "a;b\n1.234;1\n", []string{"column a", "set decimal"}, true},
		"the minority are errors":      {numbers, "a;b\n1,5;1\n2,5;1\n3.5;1\n", []string{"2:1.500|1", "3:2.500|1", "4:!3.5|1"}, false},
		"conflict settles nothing":     {numbers, "a;b\n1,5;1\n3.5;1\n1.234;1\n", []string{"both ways", "set decimal"}, true},
		"dates with points":            {dates, "a,b\n01.02.2024,\n", []string{"2:2024-02-01|∅"}, false},
		"the same both ways":           {dates, "a,b\n01/01/2024,\n", []string{"2:2024-01-01|∅"}, false},
		"another column proves order":  {dates, "a,b\n01/02/2024,4/25/2024 1:30 PM\n", []string{"2:2024-01-02|2024-04-25 13:30:00"}, false},
		"an impossible date is mute":   {dates, "a,b\n01/02/2024,\n31/02/2024,\n", []string{"date_format"}, true},
		"dates in conflict":            {dates, "a,b\n25/04/2024,\n04/25/2024,\n01/02/2024,\n", []string{"both ways", "date_format"}, true},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDrop(t, "t.csv", c.columns)
			if d.write("t.csv", c.content); c.fails {
				d.mustFail(c.want...)
			} else {
				d.mustLoad(c.want...)
			}
		})
	}
}

func TestUsualFilesAreReadOnce(t *testing.T) {
	for _, content := range []string{
		"fee,day,town\n" + strings.Repeat("1.234,2024-01-02,Köln\n", 5000),
		"fee;day;town\n" + strings.Repeat("1.234;01/02/2024;K\xf6ln\n12,5;01/22/2024;Pula\n", 2500),
	} {
		d := newDrop(t, "t.csv", "fee decimal(9,3), day date, town text")
		d.write("t.csv", content)
		result, err := d.load()
		must(t, err)
		if limit := 1 + strings.Count(content[:4], ";"); result.Attempts > limit || !strings.HasSuffix(result.Rows[0].String(), "|2024-01-02|Köln") {
			t.Fatalf("%d attempts gave %s", result.Attempts, result.Rows[0])
		}
	}
}

func TestReadingsAreRememberedForEachTenant(t *testing.T) {
	d := newDrop(t, "{org}/*.csv", "org text, day date")
	d.write("A/1.csv", "day\n01/02/2024\n")
	d.write("A/2.csv", "day\n04/25/2024\n")
	d.mustLoad("2:A|2024-01-02", "2:A|2024-04-25")
	d.write("A/2.csv", "day\n05/06/2024\n")
	d.mustLoad("2:A|2024-05-06")
	must(t, os.RemoveAll(d.path("A")))
	d.write("A/3.csv", "day\n")
	d.mustLoad()
	d.write("A/4.csv", "day\n07/08/2024\n")
	d.mustLoad("2:A|2024-07-08")
	d.write("B/1.csv", "day\n07/08/2024\n")
	d.mustFail("date_format")
}

func TestOneLateByteSettlesTheEncoding(t *testing.T) {
	d := newDrop(t, "t.csv", towns)
	d.write("t.csv", "id,town\n"+strings.Repeat("1,Split\n", 50_000)+"2,Caf\xe9")
	result, err := d.load()
	must(t, err)
	mustEqual(t, []string{result.Rows[50_000].String(), result.Detected["encoding"]}, "2|Café", "windows-1252")
	mustMention(t, strings.Join(result.Notices, ""), "encoding")
}

func TestAFewValuesThatOverturnTheUsualReadingAreReported(t *testing.T) {
	d := newDrop(t, "t.csv", "id integer, kg decimal(9,3)")
	d.write("t.csv", "id,kg\n1,1.250\n2,2.500\n3,\"3.000,5\"\n")
	result := d.mustLoad("2:1|1250.000", "3:2|2500.000", "4:3|3000.500")
	if len(result.Notices) != 1 {
		t.Fatalf("got the notices %q, want one", result.Notices)
	}
	mustMention(t, result.Notices[0], `2 values like "1.250" on line 2`, "only 1", "set decimal")
}

func TestAReadingUnlikeTheLastIsReported(t *testing.T) {
	d := newDrop(t, "t.csv", "kg decimal(9,3), id integer")
	d.write("t.csv", "kg,id\n1.250,1\n")
	d.mustLoad("2:1.250|1")
	d.write("t.csv", "kg,id\n1.250,1\n\"1.000,5\",2\n")
	mustMention(t, strings.Join(d.mustLoad("2:1250.000|1", "3:1000.500|2").Notices, ""), "unlike last time", `"1.250"`)
}

func TestALogReadsTheSameByPiecesAsWhole(t *testing.T) {
	d := newLog(t, "t.csv", "kg decimal(9,3), day date", "kg,day\n1.234,01.02.2024\n")
	d.mustLoad("2:1.234|2024-02-01")
	d.add("t.csv", "\"2,5\",12.25.2024\n")
	d.mustLoad("3:!2,5|!12.25.2024")
	d.request.Full = true
	d.mustLoad("2:1.234|2024-02-01", "3:!2,5|!12.25.2024")
	d.request.Full = false
	d.add("t.csv", "1,01/02/2024\n")
	d.mustFail("date_format")

	d = newLog(t, "t.csv", "kg decimal(9,3), id integer", "kg,id\n\"2,5\",1\n")
	d.mustLoad("2:2.500|1")
	d.add("t.csv", "2.001,2\n")
	d.mustFail("set decimal")
}
