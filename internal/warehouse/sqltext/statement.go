package sqltext

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"
)

// Split returns a text's statements, without their semicolons and the comments around them. Empty ones are left out.
func Split(text string) (statements []string) {
	start, end := -1, 0
	for t := range All(text) {
		switch {
		case !t.Is(";"):
			if end = t.End; start < 0 {
				start = t.Start
			}
		case start >= 0:
			statements, start = append(statements, text[start:end]), -1
		}
	}
	if start >= 0 {
		statements = append(statements, text[start:end])
	}
	return statements
}

// PlainBlanks puts a space for what is not ASCII between tokens. The engine would do
// much the same, and then count places in a text that is shorter than ours.
func PlainBlanks(text string) string {
	var edits []Edit
	end := 0
	for t := range All(text) {
		if strings.ContainsFunc(text[end:t.Start], func(r rune) bool { return r >= utf8.RuneSelf }) {
			edits = append(edits, Edit{end, t.Start, " "})
		}
		end = t.End
	}
	return Apply(text, edits)
}

// Shape is a statement with ? for each literal and parameter, and for each list
// of them. It is the same whatever the blanks, the comments and the case of words.
func Shape(tokens Tokens) string {
	var shape strings.Builder
	var last Token
	for i := 0; i < len(tokens); i++ {
		t, text := tokens[i], tokens[i].Text
		if size := literal(tokens, i); size > 0 {
			for i += size; last.Is("(", "[") && tokens.At(i).Is(",") && literal(tokens, i+1) > 0; {
				i += 1 + literal(tokens, i+1)
			}
			i, t, text = i-1, Token{Kind: Parameter}, "?"
		} else if t.Kind == Word {
			text = Fold(text)
		}
		call := t.Is("(") && last.IsName() && !last.Is("in", "from", "join", "as", "and", "or", "not", "on", "where", "select", "over", "exists", "values")
		if last.Kind != 0 && !call && !t.Is(",", ")", "[", "]", ".", "::") && !last.Is("(", "[", ".", "::") {
			shape.WriteByte(' ')
		}
		shape.WriteString(text)
		last = t
	}
	return shape.String()
}

// literal counts the tokens of the literal at i, with its sign.
func literal(tokens Tokens, i int) int {
	before := tokens.At(i - 1)
	signs := before.Kind == Symbol && !before.Is(")", "]") || before.Is("select", "and", "or", "between", "then", "else", "when")
	switch t := tokens.At(i); {
	case t.Kind == String, t.Kind == Number, t.Kind == Parameter:
		return 1
	case signs && t.Is("-") && tokens.At(i+1).Kind == Number:
		return 2
	}
	return 0
}

// Edit replaces some bytes of a text.
type Edit struct {
	Start, End int
	Text       string
}

// Apply makes edits. One that starts within an earlier one is left out.
func Apply(text string, edits []Edit) string {
	slices.SortStableFunc(edits, func(a, b Edit) int { return cmp.Or(a.Start-b.Start, a.End-b.End) })
	var out strings.Builder
	at := 0
	for _, e := range edits {
		if e.Start >= at {
			out.WriteString(text[at:e.Start])
			out.WriteString(e.Text)
			at = e.End
		}
	}
	out.WriteString(text[at:])
	return out.String()
}
