package tty

import (
	"bytes"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestSafeSpellsOutWhatWouldActOnATerminal(t *testing.T) {
	for text, want := range map[string]string{
		"Čakovec 東京 \uFFFD":   "Čakovec 東京 \uFFFD",
		"a\x1b[2Jb\a":         `a\x1b[2Jb\x07`,
		"one\r\ntwo\t":        `one\r\ntwo\t`,
		"\u009b31m\u202e\x7f": `\u009b31m\u202e\x7f`,
		"bad \xff byte":       `bad \xff byte`,
	} {
		if got := Safe(text); got != want {
			t.Errorf("Safe(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestClipCountsColumns(t *testing.T) {
	for text, want := range map[string]string{
		"abcde": "abcde", "abcdef": "abcd…", "東京都庁": "東京…", "e\u0301e\u0301": "e\u0301e\u0301",
		strings.Repeat("é", 1<<20): "éééé…",
	} {
		if got := Clip(text, 5); got != want {
			t.Errorf("Clip(%.20q) = %q, want %q", text, got, want)
		}
	}
}

func TestGridAlignsWideAndPaintedCells(t *testing.T) {
	red := Screen{Styled: true}.Paint(Red, "ab")
	got := NewGrid(Left, Right, Left).Lines([][]string{{"東京", "1", "x"}, {red, "100", ""}})
	if want := []string{"東京    1  x", red + "    100"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAPipeIsPlain(t *testing.T) {
	if got := Detect(&bytes.Buffer{}).Paint(Red, "held"); got != "held" {
		t.Errorf("got %q", got)
	}
}

func TestAShellReadsQuotedWordsBack(t *testing.T) {
	bash, err := exec.LookPath("bash")
	if err != nil {
		t.Skip("bash is not installed")
	}
	for _, word := range []string{"HEI3", "", "(all)", "it's", "a b", "$HOME", "~", "*", "a!b", "Čakovec", "a\x1b[0m\n'\\7", "\xff"} {
		quoted := Quote(word)
		got, err := exec.CommandContext(t.Context(), bash, "-c", "printf '<%s>' "+quoted).Output()
		if err != nil || string(got) != "<"+word+">" || Safe(quoted) != quoted {
			t.Errorf("Quote(%q) = %q, which is read as %q (%v)", word, quoted, got, err)
		}
	}
}
