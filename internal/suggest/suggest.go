// Package suggest finds the spelling that a user most likely meant.
package suggest

import (
	"slices"
	"unicode"
)

const (
	maxLength = 256 // bounds the work: nobody types a longer name by hand
	maxEdits  = 3
)

// Near returns the entry of among that word is a likely misspelling of. Case,
// spaces, hyphens and underscores are ignored. Of equals, the first wins.
func Near(word string, among []string) (string, bool) {
	typed := fold(word)
	if len(typed) == 0 || len(typed) > maxLength {
		return "", false
	}
	best, fewest := -1, maxLength
	for i, candidate := range among {
		known := fold(candidate)
		allowed := allowance(len(typed), len(known))
		if max(len(typed)-len(known), len(known)-len(typed)) > allowed {
			continue
		}
		if edits := distance(typed, known); edits <= allowed && edits < fewest {
			best, fewest = i, edits
		}
	}
	if best < 0 {
		return "", false
	}
	return among[best], true
}

// Tail returns "; did you mean x?" to end a message with, or "" if nothing is near.
func Tail(word string, among []string) string {
	if near, ok := Near(word, among); ok {
		return "; did you mean " + near + "?"
	}
	return ""
}

// allowance is how many edits still count as a slip between words of these lengths.
func allowance(a, b int) int { return min(max(a, b)/3, maxEdits) }

func fold(word string) []rune {
	folded := make([]rune, 0, len(word))
	for _, r := range word {
		if r != '_' && r != '-' && !unicode.IsSpace(r) {
			folded = append(folded, unicode.ToLower(r))
		}
	}
	return folded
}

// distance counts the insertions, deletions, replacements and swaps of neighbours between a and b.
// It stops counting once they are more than maxEdits.
func distance(a, b []rune) int {
	// Generated names share long prefixes, which cost no edits.
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	n := len(b) + 1
	rows := make([]int, 3*n)
	older, last, row := rows[:n], rows[n:2*n], rows[2*n:]
	for j := range last {
		last[j] = j
	}
	for i := 1; i <= len(a); i++ {
		row[0] = i
		for j := 1; j < n; j++ {
			replace := last[j-1]
			if a[i-1] != b[j-1] {
				replace++
			}
			row[j] = min(replace, last[j]+1, row[j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], older[j-2]+1)
			}
		}
		if slices.Min(row) > maxEdits {
			return maxEdits + 1
		}
		older, last, row = last, row, older
	}
	return last[n-1]
}
