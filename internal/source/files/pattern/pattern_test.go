package pattern

import (
	"maps"
	"strings"
	"testing"
)

func TestValuesOfAName(t *testing.T) {
	for _, c := range []struct {
		pattern, name string
		want          Values // nil if it does not match
	}{
		{"{org}_{year}.csv", "A_B_2024.csv", Values{"org": "A", "year": "B_2024"}},
		{"{org}_exam.csv", "A_B_exam.csv", Values{"org": "A_B"}},
		{"{org}-{org}.csv", "A-1-A-1.csv", Values{"org": "A-1"}},
		{"{org}-{org}.csv", "A-B.csv", nil},
		{"{org}.csv", ".csv", nil},
		{"{org}.*", "A.csv.gz", Values{"org": "A"}},
		{"[{org}]?.csv", "[A]?.csv", Values{"org": "A"}},
	} {
		if got, _ := match(compileSegment(c.pattern).tokens, c.name, nil); !maps.Equal(got, c.want) {
			t.Errorf("%s on %s: got %v, want %v", c.pattern, c.name, got, c.want)
		}
	}
}

// A pattern matches itself with its wildcards filled in, and Compare is a strict order.
func FuzzPattern(f *testing.F) {
	f.Add("a/**/x*_{org}.csv", "a02/b", "a2-b")
	f.Fuzz(func(t *testing.T, text, a, b string) {
		if Compare(a, b) != -Compare(b, a) || (Compare(a, b) == 0) != (a == b) {
			t.Fatalf("%q and %q are not ordered", a, b)
		}
		if len(text) > 24 {
			return
		}
		p := Compile(text)
		var names []string
		for _, s := range p.segments {
			name := ""
			for _, token := range s.tokens {
				if name += token.literal; token.literal == "" {
					name += "v"
				}
			}
			names = append(names, name)
		}
		if path := strings.Join(names, "/"); !p.Matches(path) {
			t.Fatalf("%q does not match %q", text, path)
		}
	})
}
