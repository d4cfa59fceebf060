// Package pattern finds the files that a path pattern matches.
//
// In a pattern, {column} stands for one or more characters of a name and gives
// them to the column, * for any characters of a name, and ** for any folders.
package pattern

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Pattern is a compiled path pattern.
type Pattern struct {
	text     string
	segments []segment
}

// Values are what a path gives to columns, by name. They are never changed once shared.
type Values map[string]string

// segment is the pattern of one name.
type segment struct {
	text   string
	tokens []token
}

// token is literal text, or else a wildcard, which may fill a column.
type token struct{ literal, column string }

// Compile reads a pattern whose folders are separated by "/".
func Compile(text string) *Pattern {
	p := &Pattern{text: text}
	for name := range strings.SplitSeq(text, "/") {
		if name != "" && name != "." {
			p.segments = append(p.segments, compileSegment(name))
		}
	}
	if n := len(p.segments); n == 0 || p.segments[n-1].isDeep() {
		p.segments = append(p.segments, compileSegment("*"))
	}
	return p
}

func compileSegment(text string) segment {
	s := segment{text: text}
	for text != "" {
		end := strings.IndexByte(text, '}')
		switch {
		case text[0] == '*':
			s.tokens, text = append(s.tokens, token{}), strings.TrimLeft(text, "*")
		case text[0] == '{' && end > 1:
			s.tokens, text = append(s.tokens, token{column: text[1:end]}), text[end+1:]
		default:
			end = 1 + strings.IndexAny(text[1:]+"*", "*{")
			s.tokens, text = append(s.tokens, token{literal: text[:end]}), text[end:]
		}
	}
	return s
}

func (s segment) isDeep() bool { return s.text == "**" }

func (s segment) isLiteral() bool { return len(s.tokens) == 1 && s.tokens[0].literal != "" }

func (p *Pattern) String() string { return p.text }

func (p *Pattern) last() segment { return p.segments[len(p.segments)-1] }

// Fills reports whether the pattern has {column}.
func (p *Pattern) Fills(column string) bool { return strings.Contains(p.text, "{"+column+"}") }

// Below returns the rest of the pattern, if its first folder is {column}.
func (p *Pattern) Below(column string) (*Pattern, bool) {
	rest, ok := strings.CutPrefix(p.text, "{"+column+"}/")
	if !ok {
		return nil, false
	}
	return Compile(rest), true
}

// FolderColumns returns the columns that folders' names fill.
func (p *Pattern) FolderColumns() []string {
	var columns []string
	for _, s := range p.segments[:len(p.segments)-1] {
		for _, t := range s.tokens {
			if t.column != "" {
				columns = append(columns, t.column)
			}
		}
	}
	return columns
}

// AnyExtension reports whether the pattern leaves a file's extension open.
func (p *Pattern) AnyExtension() bool {
	tokens := p.last().tokens
	end := tokens[len(tokens)-1].literal
	return end == "" || end == ".gz"
}

// Matches reports whether the pattern matches a path.
func (p *Pattern) Matches(path string) bool {
	_, ok := p.Match(path, nil)
	return ok
}

// Match gives the values that a matching path has for the pattern's columns. Those in known must have the values given there.
func (p *Pattern) Match(path string, known Values) (Values, bool) {
	return matchPath(p.segments, strings.Split(path, "/"), known)
}

func matchPath(segments []segment, names []string, values Values) (Values, bool) {
	if len(segments) == 0 || len(names) == 0 {
		return values, len(segments) == len(names)
	}
	if segments[0].isDeep() {
		if all, ok := matchPath(segments[1:], names, values); ok {
			return all, true
		}
		return matchPath(segments, names[1:], values)
	}
	values, ok := match(segments[0].tokens, names[0], values)
	if !ok {
		return nil, false
	}
	return matchPath(segments[1:], names[1:], values)
}

// match gives each wildcard as little as it can. A column that has a value must match it.
func match(tokens []token, name string, values Values) (Values, bool) {
	if len(tokens) == 0 {
		return values, name == ""
	}
	t := tokens[0]
	if literal := cmp.Or(t.literal, values[t.column]); literal != "" {
		if rest, ok := strings.CutPrefix(name, literal); ok {
			return match(tokens[1:], rest, values)
		}
		return nil, false
	}
	for n := min(1, len(t.column)); n <= len(name); n++ {
		if len(tokens) == 1 {
			n = len(name)
		} else if !strings.HasPrefix(name[n:], tokens[1].literal) {
			continue
		}
		with := values
		if t.column != "" {
			with = Values{t.column: name[:n]}
			maps.Copy(with, values)
		}
		if all, ok := match(tokens[1:], name[n:], with); ok {
			return all, true
		}
	}
	return nil, false
}

// Compare orders paths name by name, and runs of digits as numbers.
func Compare(a, b string) int {
	for x, y := a, b; ; {
		if x == "" || y == "" {
			return cmp.Or(cmp.Compare(len(x), len(y)), strings.Compare(a, b))
		}
		m, n := leadingDigits(x), leadingDigits(y)
		if m > 0 && n > 0 {
			p, q := strings.TrimLeft(x[:m], "0"), strings.TrimLeft(y[:n], "0")
			if order := cmp.Or(cmp.Compare(len(p), len(q)), strings.Compare(p, q)); order != 0 {
				return order
			}
			x, y = x[m:], y[n:]
			continue
		}
		if x[0] != y[0] {
			return cmp.Compare(rank(x[0]), rank(y[0]))
		}
		x, y = x[1:], y[1:]
	}
}

func rank(c byte) int {
	if c == '/' {
		return -1
	}
	return int(c)
}

func leadingDigits(text string) int {
	n := 0
	for n < len(text) && text[n] >= '0' && text[n] <= '9' {
		n++
	}
	return n
}

var (
	temporaryEndings = []string{".part", ".partial", ".filepart", ".tmp", ".temp", ".crdownload", ".download", ".lock", ".swp", "~"}
	systemNames      = []string{"lost+found", "__macosx", "$recycle.bin", "system volume information", "@eadir", "thumbs.db", "desktop.ini", "_success"}
)

// IsPassedOver reports whether a name is that of a hidden, lock or temporary file, which no wildcard matches.
func IsPassedOver(name string) bool {
	name = strings.ToLower(name)
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~$") || slices.Contains(systemNames, name) ||
		slices.ContainsFunc(temporaryEndings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}
