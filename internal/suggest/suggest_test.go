package suggest

import (
	"strings"
	"testing"
)

func TestNear(t *testing.T) {
	among := []string{"threshold", "thresholds", "key", "student_id", "by", "größe"}
	for word, want := range map[string]string{
		"treshold":                "threshold",
		"thresholdss":             "thresholds",
		"kye":                     "key",
		"keys":                    "key",
		"Student ID":              "student_id",
		"studentid":               "student_id",
		"BY":                      "by",
		"grösse":                  "größe",
		"id":                      "",
		"weight":                  "",
		"":                        "",
		strings.Repeat("k", 1000): "",
	} {
		if got, ok := Near(word, among); got != want || ok != (want != "") {
			t.Errorf("Near(%q) = %q, %v; want %q", word, got, ok, want)
		}
	}
}

func TestTail(t *testing.T) {
	if got := Tail("exma", []string{"exam"}); got != "; did you mean exam?" {
		t.Errorf("got %q", got)
	}
	if got := Tail("course", []string{"exam"}); got != "" {
		t.Errorf("got %q", got)
	}
}
