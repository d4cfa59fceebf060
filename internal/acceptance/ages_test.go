package acceptance

import (
	"math"
	"testing"

	"github.com/bulkhead/bulkhead/internal/report"
	"github.com/bulkhead/bulkhead/internal/service"
)

const sales = `
tables:
  sale:
    source: drop
    from: "sale*.csv"
    columns: {id: integer, n: integer}
    key: [id]
    checks: {positive: n > 0}
`

// aged checks the timeliness of a table that declines by a tenth a day against its rows' ages.
func (p *project) aged(status report.Status, days ...float64) {
	p.Helper()
	var sum float64
	for _, age := range days {
		sum += math.Exp(-0.1 * age)
	}
	p.near("timeliness", status.Timeliness, sum/float64(len(days)))
}

func TestAgeRunsFromTheFirstReadOfARowAsItIs(t *testing.T) {
	t.Parallel()
	p := newProject(t, sales+"    decline: 0.1\n")
	p.write("sale.csv", "id,n", "1,1", "2,1")
	p.aged(p.load(), 0, 0)
	p.aged(p.status(), 1, 1)

	// Neither a new order, a new spelling, a new file name nor a full read changes a row.
	p.remove("sale.csv")
	p.write("sale2.csv", "n,id", "1,2", "1.0,1")
	p.aged(p.load(), 1, 1)
	p.aged(p.loadWith(service.LoadOptions{Full: true}), 2, 2)

	p.write("sale2.csv", "id,n", "1,1", "2,5")
	p.aged(p.load(), 3, 0)

	// A row that is held back ages while it waits.
	p.write("sale2.csv", "id,n", "1,1", "2,6", "3,0")
	p.aged(p.load(), 4, 1)
	p.write("sale2.csv", "id,n", "1,1", "2,6", "3,1")
	p.aged(p.load(), 5, 1, 0)
}

func TestObservedChangeRateStandsInForDecline(t *testing.T) {
	t.Parallel()
	p := newProject(t, sales)
	p.write("sale.csv", "id,n", "1,1", "2,1", "3,1", "4,1")
	p.load()
	p.near("timeliness before any change", p.status().Timeliness, 1)
	p.now = p.now.Add(day)
	p.write("sale.csv", "id,n", "1,2", "2,1", "3,1", "4,1")
	// One of four rows changed in two days.
	p.near("timeliness", p.load().Timeliness, (1+3*math.Exp(-2.0/8))/4)
}

func TestAnErrorKeepsItsFirstSightAndFollowsItsLine(t *testing.T) {
	t.Parallel()
	p := newProject(t, sales)
	stands := func(file string, line int64, spelled string) {
		t.Helper()
		p.load()
		rows := p.errors(report.ErrorFilter{})
		if len(rows) != 1 || rows[0].File != file || rows[0].Line != line || rows[0].Values["n"] != spelled || !rows[0].FirstSeen.Equal(firstDay) {
			t.Fatalf("want one error at %s:%d, spelled %q and first seen on the first day; got %+v", file, line, spelled, rows)
		}
	}
	p.write("sale.csv", "id,n", "1,1", "2,-1.0", "3,1")
	stands("sale.csv", 3, "-1.0")
	p.write("sale.csv", "id,n", "4,1", "5,1", "1,1", "2,-1.0", "3,1")
	stands("sale.csv", 5, "-1.0")
	p.write("sale.csv", "id,n,remark", "3,1,\"two\nlines\"", "2,-01,", "1,1,")
	stands("sale.csv", 4, "-01")
	p.remove("sale.csv")
	p.write("sale2.csv", "id,n", "2,-1", "1,1")
	stands("sale2.csv", 2, "-1")
}

func TestTheDateHealsAndBreaksRows(t *testing.T) {
	t.Parallel()
	p := newProject(t, `
tables:
  offer:
    source: drop
    from: offer.csv
    columns: {id: integer, starts: date, ends: timestamptz}
    checks: {started: starts <= current_date, open: ends > now()}
    threshold: unlimited
`)
	p.write("offer.csv", "id,starts,ends", "1,2012-02-01,2013-01-01T00:00:00Z", "2,2012-01-01,2012-02-01T12:00:00Z")
	for _, want := range [][]string{{"2"}, {"1", "2"}, {"1"}} {
		p.load()
		p.same("offers", p.query("select id from offer"), want)
	}
}
