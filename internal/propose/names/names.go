// Package names reads what the names of tables and columns say, and makes new ones.
package names

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Words splits a name at punctuation and at the humps of camelCase, in lower case.
func Words(name string) []string {
	var spaced strings.Builder
	var last rune
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(last) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		last = r
	}
	return strings.FieldsFunc(spaced.String(), isPunctuation)
}

func isPunctuation(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsNumber(r) && !unicode.IsMark(r)
}

// Tidy returns a name that is made of letters, digits and underscores as it is, and any other in snake case.
func Tidy(name string) string {
	const longest = 100
	if name = strings.TrimSpace(name); strings.ContainsFunc(name, func(r rune) bool { return r != '_' && isPunctuation(r) }) {
		name = strings.Join(Words(name), "_")
	}
	return strings.ToValidUTF8(name[:min(len(name), longest)], "")
}

// Singular undoes the regular plurals of English. It need only give a word and its plural the same form.
func Singular(word string) string {
	for _, ending := range [][2]string{
		{"people", "person"}, {"children", "child"}, {"movies", "movie"}, {"ies", "y"}, {"sses", "ss"}, {"tuses", "tus"}, {"puses", "pus"},
		{"xes", "x"}, {"ches", "ch"}, {"shes", "sh"}, {"ss", "ss"}, {"us", "us"}, {"is", "is"}, {"s", ""},
	} {
		if stem, ok := strings.CutSuffix(word, ending[0]); ok && len(word) > 3 {
			return stem + ending[1]
		}
	}
	return word
}

// Stems returns a name's words in the singular.
func Stems(name string) []string {
	words := Words(name)
	for i, word := range words {
		words[i] = Singular(word)
	}
	return words
}

var identifying = []string{"id", "key", "code", "no", "nr", "number", "uuid", "guid", "pk", "sk", "ref", "sku", "isbn"}

// IsIdentifying reports whether a word, such as id, marks a column as an identifier.
func IsIdentifying(word string) bool { return slices.Contains(identifying, word) }

// IsIdentifier reports whether a name starts or ends with such a word. "number_of_seats" is a count.
func IsIdentifier(name string) bool {
	words := Words(name)
	n := len(words)
	return n > 0 && (IsIdentifying(words[n-1]) || IsIdentifying(words[0]) && !slices.Contains([]string{"no", "nr", "number"}, words[0]))
}

// Has reports whether one of a name's words is among those given.
func Has(name string, among ...string) bool {
	return slices.ContainsFunc(Stems(name), func(word string) bool { return slices.Contains(among, word) })
}

// Set hands out names that differ by more than case.
type Set map[string]bool

// Take returns the first of the wishes that is free, or else the first with a number.
func (s Set) Take(wishes ...string) string {
	for n := 0; ; n++ {
		name := wishes[0] + "_" + strconv.Itoa(n-len(wishes)+2)
		if n < len(wishes) {
			name = wishes[n]
		}
		if folded := strings.ToLower(name); !s[folded] {
			s[folded] = true
			return name
		}
	}
}

// Subject returns the words of a name, in the singular, that say what it identifies: student, of id_student.
func Subject(name string) []string { return slices.DeleteFunc(Stems(name), IsIdentifying) }

// IsAbout reports whether a column is named as the identifier of a table's rows, as store_id and storeid are of stores.
func IsAbout(column, table string) bool {
	thing, subject := strings.Join(Stems(table), ""), strings.Join(Subject(column), "")
	return thing != "" && (subject == thing || subject == thing+"id")
}

// OfReference gives the names that suit a reference, the best first.
func OfReference(columns []string, parent string) []string {
	last := columns[len(columns)-1]
	role := strings.Join(slices.DeleteFunc(Words(last), IsIdentifying), "_")
	if role == "" || len(columns) > 1 && !strings.HasSuffix(role, strings.Join(Stems(parent), "_")) {
		return []string{parent, parent + "_" + last}
	}
	return []string{role, role + "_" + parent}
}
