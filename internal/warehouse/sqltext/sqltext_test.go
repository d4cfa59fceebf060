package sqltext

import (
	"slices"
	"testing"
)

func TestSplit(t *testing.T) {
	for text, want := range map[string][]string{
		" ; -- a;\n":                        nil,
		"a; /* b; /* c; */ d; */ e f;":      {"a", "e f"},
		`'a;'';' "b;" E'\';' '\'; c`:        {`'a;'';' "b;" E'\';' '\'`, "c"},
		"$x$ $$; $x$ $1; a$b$; c":           {"$x$ $$; $x$ $1", "a$b$", "c"},
		"1 */* ; */ 2; 'never closed; here": {"1 */* ; */ 2", "'never closed; here"},
	} {
		if got := Split(text); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestShape(t *testing.T) {
	for want, texts := range map[string][]string{
		`select count(*), t."A" from t where id in (?) and x > ?`: {
			`SELECT count(*), t."A" FROM t WHERE id IN (1, 2,-3) AND x>-1.5e-3`,
			"select COUNT( * ) , t.\"A\" -- why\nfrom t where id in ($1) and x > $$it's$$",
		},
		"select a - ?, ?::date": {"select a-1, E'\\''::date"},
	} {
		for _, text := range texts {
			if got := Shape(Scan(text)); got != want {
				t.Errorf("%s\n got %s\nwant %s", text, got, want)
			}
		}
	}
}

func FuzzScan(f *testing.F) {
	f.Add("select $a$ b $a$, E'\\', \"c\" /* d */ -1e+\u00a0$")
	f.Fuzz(func(t *testing.T, text string) {
		end := 0
		tokens := Scan(text)
		for _, token := range tokens {
			if token.Start < end || token.Text == "" || token.Text != text[token.Start:token.End] || len(token.Value()) > 3*len(token.Text) {
				t.Fatalf("%+v is out of place", token)
			}
			end = token.End
		}
		Shape(tokens)
	})
}
