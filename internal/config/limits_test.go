package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/catalog"
)

// numbered repeats a format that takes the number of each copy.
func numbered(format string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func wideTable(columns int) string {
	return "sources: {s: {files: in}}\ntables:\n  t:\n    source: s\n    from: t.csv\n    columns:\n" + numbered("      c%d: text\n", columns)
}

func bomb(first, next string) string {
	text := "x-0: &a0 " + first + "\n"
	for i := 1; i < 30; i++ {
		text += fmt.Sprintf("x-%d: &a%[1]d "+next+"\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	return text
}

func TestRefusals(t *testing.T) {
	const aliases = "with its aliases written out, the configuration passes the limit of 1000000 values or 32 MiB"
	for name, c := range map[string]struct{ text, want string }{
		"size":           {university + strings.Repeat("#", maxBytes), "b.yaml: the configuration is larger than the limit of 4 MiB"},
		"brackets":       {"a: " + strings.Repeat("[", 1<<20), "b.yaml:1:68: the configuration is nested deeper than the limit of 64 levels"},
		"indentation":    {strings.Repeat("- ", 1<<19), "b.yaml:1:129: the configuration is nested deeper than the limit of 64 levels"},
		"alias bomb":     {bomb("[a]", "[%[2]s]"), "b.yaml:7:35: " + aliases},
		"merge bomb":     {bomb("{a: b}", "{<<: [%[2]s]}"), "b.yaml:7:28: " + aliases},
		"long aliases":   {bomb(strings.Repeat("a", 1<<20), "[%[2]s]"), "b.yaml:3:19: " + aliases},
		"entries":        {"[" + strings.Repeat("a,", 1<<20) + "]", "b.yaml:1:1: the configuration passes the limit of 300000 entries"},
		"no-break space": {"# a:\u00a0b\nc:\u00a0d", "b.yaml:2:3: this is a no-break space"},
		"code fence":     {"```yaml\n" + university + "```\n", "b.yaml:1:1: this line is a Markdown code fence"},
		"columns":        {wideTable(catalog.MaxColumns + 1), `b.yaml:4103:7: table "t" has 4097 columns, and the limit is 4096`},
		"links":          {wideTable(63) + "    unique:\n" + numbered("    - [c%d]\n", 63), `b.yaml:3:3: table "t" has 63 references and unique constraints, and the limit is 62`},
		"not UTF-8":      {"a: b\nc: gr\xf6sse", "b.yaml:2:6: this character is not UTF-8"},
		"binary":         {"PK\x03\x04", "b.yaml:1:3: here is the control character U+0003"},
	} {
		if got := told(t, []byte(c.text)); !strings.HasPrefix(got, c.want) || strings.Count(got, "\n") != 1 {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestALargeConfigurationLoads(t *testing.T) {
	table := mustParse(t, wideTable(catalog.MaxColumns)+"    unique:\n"+numbered("    - [c%d]\n", catalog.MaxLinks)+
		"    thresholds:\n"+numbered("      T%[1]d: %[1]d\n", 9000)).Tables[0]
	mustEqual(t, "sizes", fmt.Sprint(len(table.Columns), len(table.Uniques), len(table.Thresholds), table.Thresholds["T8999"]), "4096 62 9000 8999")
}

func TestMistakesAreBounded(t *testing.T) {
	lines := strings.Split(strings.TrimSpace(told(t, []byte(strings.ReplaceAll(wideTable(1000), "text", "txet")))), "\n")
	mustEqual(t, "count", len(lines), maxShown+1)
	mustEqual(t, "first", lines[0], `b.yaml:7:11: unknown type "txet"; did you mean text?`)
	mustEqual(t, "last", lines[maxShown], "b.yaml:27:12: more mistakes follow from here; mend the first 20 and try again")
}
