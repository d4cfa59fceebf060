package profile

import (
	"strings"
	"testing"
)

func TestChoose(t *testing.T) {
	for _, test := range []struct{ name, cells, want string }{
		{"n", "1|-20|NA| 3 ", "integer"},
		{"n", "1|3000000000", "bigint"},
		{"n", "7|007", "text"},
		{"n", "4111111111111111", "text"},
		{"n", "+385911234567", "text"},
		{"n", "12E3|14E5", "text"},
		{"n", "0|1", "integer"},
		{"zip_code", "10115", "text"},
		{"n", "9.5|10", "decimal(9,2)"},
		{"n", "1.234,50|2,00", "decimal(9,2)"},
		{"n", "12345678901234567.89", "decimal(38,2)"},
		{"n", "1.234|5", "integer decimal(9,3)"},
		{"n", "1.5e-7|2", "double"},
		{"n", "0.30000000000000004", "double"},
		{"n", "yes|No", "boolean"},
		{"n", "F|F", "text"},
		{"n", "2024-01-31|25.04.2024", "date"},
		{"n", "2024-01-31|2024-01-31 09:30:00", "timestamp"},
		{"n", "2024-01-31T09:30:00+01:00", "timestamptz"},
		{"n", "09:30:00", "time"},
		{"n", "0b7e2a3c-1d4f-4a6b-8c9d-0e1f2a3b4c5d", "uuid"},
		{"n", `{"a":1}|[2]`, "json"},
		{"n", "1|2|3|four", "text"},
		{"n", "|NA", "text"},
	} {
		var c Column
		for text := range strings.SplitSeq(test.cells, "|") {
			c.Add([]byte(text), "f.csv", 2)
		}
		var types []string
		for _, choice := range c.Choose(test.name).Types {
			types = append(types, choice.String())
		}
		if types == nil {
			types = []string{"text"}
		}
		if got := strings.Join(types, " "); got != test.want {
			t.Errorf("%s with %s: got %s, want %s", test.name, test.cells, got, test.want)
		}
	}
}
