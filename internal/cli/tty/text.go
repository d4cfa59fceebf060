// Package tty makes text fit for a terminal: safe, aligned, and coloured only where that is wanted.
package tty

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

// IsControl reports whether r would act on a terminal, or reorder a line, in place of showing.
func IsControl(r rune) bool {
	return unicode.IsControl(r) || r >= 0x61c && (unicode.Is(unicode.Bidi_Control, r) || r == '\u2028' || r == '\u2029')
}

// Safe returns text as one line, with control characters and broken bytes spelled as escapes.
func Safe(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, IsControl) {
		return text
	}
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == '\n':
			out.WriteString(`\n`)
		case r == '\r':
			out.WriteString(`\r`)
		case r == '\t':
			out.WriteString(`\t`)
		case size == 1 && (r == utf8.RuneError || IsControl(r)):
			fmt.Fprintf(&out, `\x%02x`, text[0])
		case IsControl(r):
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}

// SafeLines is Safe for a message whose line ends are meant.
func SafeLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Safe(line)
	}
	return strings.Join(lines, "\n")
}

// Width is the number of columns that safe text takes. Colours take none.
func Width(text string) int {
	width := 0
	for text != "" {
		var plain string
		plain, text, _ = strings.Cut(text, "\x1b[")
		_, text, _ = strings.Cut(text, "m")
		if strings.ContainsFunc(plain, func(r rune) bool { return r >= utf8.RuneSelf }) {
			width += uniseg.StringWidth(plain)
		} else {
			width += len(plain)
		}
	}
	return width
}

// Clip makes text safe and at most width columns wide, and marks a cut with an ellipsis.
func Clip(text string, width int) string {
	// No more than this can show, so a cell of megabytes costs nothing.
	const bytesPerColumn = 32
	cut := len(text)/bytesPerColumn > width
	if cut {
		text = strings.ToValidUTF8(text[:width*bytesPerColumn], "\uFFFD")
	}
	text = Safe(text)
	if !cut && Width(text) <= width {
		return text
	}
	rest, state := text, -1
	for used := 0; rest != ""; {
		_, after, w, next := uniseg.FirstGraphemeClusterInString(rest, state)
		if used += w; used >= width {
			break
		}
		rest, state = after, next
	}
	return text[:len(text)-len(rest)] + "…"
}

// Quote writes word so that a POSIX shell reads it back as one argument, unchanged.
func Quote(word string) string {
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-+.,/:@%", r)
	}
	switch {
	case word != "" && !strings.ContainsFunc(word, special):
		return word
	case Safe(word) == word:
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	var out strings.Builder
	for _, c := range []byte(word) {
		if c < ' ' || c > '~' || c == '\'' || c == '\\' {
			fmt.Fprintf(&out, `\%03o`, c)
		} else {
			out.WriteByte(c)
		}
	}
	return "$'" + out.String() + "'"
}
