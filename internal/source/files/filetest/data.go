package filetest

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/catalog"
)

// EveryType has, as Table takes them, a column of each type that RandomData fills.
const EveryType = "row_id integer, home_town text, n integer, big bigint, fee decimal(9,2), weight decimal(6,3), total decimal(30,4), " +
	"ratio double, paid boolean, taken_on date, starts time, seen_at timestamp, token uuid, extra json"

var awkwardTexts = []string{
	"Split", "007", "Köln", "€5 – “cheap”", `say "hi"`, `"quoted"`, "a,b;c|d", "tab\there", "two\nlines", " padded ", "NULL", `back\slash`, "=1+1",
}

// RandomData makes rows that every RandomDialect can carry. The first column
// counts from 1, and must be a number or text. There are no blobs or timestamptz values.
func RandomData(r *rand.Rand, columns []*catalog.Column, rows int) Data {
	data := Data{Columns: columns, Rows: make([][]string, rows)}
	for i := range data.Rows {
		row := make([]string, len(columns))
		row[0] = strconv.Itoa(i + 1)
		for c := 1; c < len(columns); c++ {
			// The last row has no nulls, and a day past 12, so that it settles how the others are read.
			if last := i == rows-1; last || r.IntN(8) > 0 {
				row[c] = randomValue(r, columns[c].Type, last)
			}
		}
		data.Rows[i] = row
	}
	return data
}

func randomValue(r *rand.Rand, t catalog.Type, lateInMonth bool) string {
	moment := time.Date(1950+r.IntN(100), time.Month(1+r.IntN(12)), 1+r.IntN(12), 0, 0, r.IntN(86_400), 0, time.UTC)
	if lateInMonth {
		moment = moment.AddDate(0, 0, 13)
	}
	switch t.Kind {
	case catalog.Boolean:
		return pick(r, "true", "false")
	case catalog.Integer:
		return strconv.Itoa(r.IntN(2_000_000) - 1_000_000)
	case catalog.Bigint:
		return strconv.FormatInt(int64(r.Uint64())>>r.IntN(64), 10)
	case catalog.Double:
		return strconv.Itoa(r.IntN(5000)) + pick(r, ".5", ".25", ".125", ".1")
	case catalog.Decimal:
		return randomDecimal(r, t)
	case catalog.Date:
		return moment.Format(time.DateOnly)
	case catalog.Time:
		return moment.Format(time.TimeOnly)
	case catalog.Timestamp:
		return moment.Format(time.DateTime)
	case catalog.UUID:
		return fmt.Sprintf("%08x-%04x-%04x-%04x-%012x", r.Uint32(), r.IntN(1<<16), r.IntN(1<<16), r.IntN(1<<16), r.Int64N(1<<48))
	case catalog.JSON:
		return pick(r, `{"a":[1,2.50,"x,y"]}`, "[]", "12")
	default:
		return pick(r, awkwardTexts...)
	}
}

func randomDecimal(r *rand.Rand, t catalog.Type) string {
	var text strings.Builder
	text.WriteString(pick(r, "", "", "-") + strconv.Itoa(1+r.IntN(9)))
	for i := -r.IntN(int(t.Precision - t.Scale)); i < int(t.Scale); i++ {
		if i == 0 {
			text.WriteByte('.')
		}
		text.WriteString(strconv.Itoa(r.IntN(10)))
	}
	return text.String()
}
