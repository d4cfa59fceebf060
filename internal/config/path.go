package config

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	variable     = regexp.MustCompile(`\$\$\{|\$\{[^}]*\}?`)
	variableName = regexp.MustCompile(`^\$\{([A-Za-z_]\w*)\}$`)
	urlScheme    = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.:-]+://|sqlite:)`)
	driveLetter  = regexp.MustCompile(`^[A-Za-z]:/`)
	placeholder  = regexp.MustCompile(`\{([^{}]+)\}`)
)

// expanded reads text with ${NAME} replaced from the environment, and $${ by ${.
// The result may hold a password, so no message may show it.
func (r *reader) expanded(n *node) (string, bool) { return r.expand(n, &r.mistakes) }

// expand is expanded, with the variables that are missing noted in unset.
func (r *reader) expand(n *node, unset *mistakes) (string, bool) {
	text, ok := r.text(n)
	text = variable.ReplaceAllStringFunc(text, func(use string) string {
		if use == "$${" {
			return "${"
		}
		m := variableName.FindStringSubmatch(use)
		if m == nil {
			r.errorf(n.at, "%s has a ${ that starts no variable; write ${NAME}, or $${ for the characters themselves", subject(n))
			ok = false
			return ""
		}
		value := os.Getenv(m[1])
		if value == "" {
			unset.errorf(n.at, "the environment variable %s is not set, or is empty; set it, or write the value here", clip(m[1]))
			ok = false
		}
		return value
	})
	if ok && strings.ContainsAny(text, "\x00\n") {
		r.errorf(n.at, "%s holds a line end or a zero byte, which a path or a URL cannot; remove it", subject(n))
		return "", false
	}
	return text, ok
}

// path reads the path of a file or folder and makes it absolute. A URL is refused with the message given.
func (r *reader) path(n *node, ifURL string) string {
	text, ok := r.expanded(n)
	switch {
	case !ok:
		return ""
	case urlScheme.MatchString(text):
		r.errorf(n.at, "%s", ifURL)
		return ""
	}
	return r.absolute(n, text)
}

func (r *reader) absolute(n *node, text string) string {
	switch {
	case filepath.IsAbs(text):
		return filepath.Clean(text)
	case strings.HasPrefix(text, "~/"):
		home, err := os.UserHomeDir()
		if err != nil {
			r.errorf(n.at, "the home folder is not known (%v); write the path in full", err)
		}
		return filepath.Join(home, text[2:])
	}
	return filepath.Join(r.folder, text)
}

// pattern reads a table's from, and returns it with the names of its placeholders.
func (r *reader) pattern(n *node) (pattern string, columns []string, ok bool) {
	if n.kind == mapping {
		r.errorf(n.at, "%s", quotePattern)
		return "", nil, false
	}
	if pattern, ok = r.expanded(n); !ok {
		return "", nil, false
	}
	if fault := patternFault(pattern); fault != "" {
		r.errorf(n.at, "from %s", fault)
		return "", nil, false
	}
	for _, m := range placeholder.FindAllStringSubmatch(pattern, -1) {
		columns = append(columns, m[1])
	}
	return path.Clean(pattern), columns, true
}

// patternFault says what is wrong with a pattern, if anything is.
func patternFault(pattern string) string {
	const hole = "\x00" // stands for a placeholder, whose name may hold anything
	shape := placeholder.ReplaceAllString(pattern, hole)
	segments := strings.Split(shape, "/")
	switch {
	case strings.Contains(shape, `\`):
		return "has a backslash; separate folders with /"
	case path.IsAbs(shape), driveLetter.MatchString(shape), urlScheme.MatchString(shape):
		return "must be relative to the source's folder; move the folder to the source's files"
	case slices.Contains(segments, ".."):
		return "must stay inside the source's folder; remove .., or point the source's files further up"
	case strings.HasSuffix(shape, "/"), segments[len(segments)-1] == ".":
		return "names a folder; end it with a file name, or a pattern like *.csv"
	case strings.ContainsAny(shape, "{}"):
		return "has a brace that is not part of a placeholder; write it like {institution}"
	case strings.Contains(shape, hole+hole), strings.Contains(shape, hole+"*"+hole):
		return "has two placeholders with no text between them, so their values cannot be told apart; put the separator between them"
	case slices.ContainsFunc(segments, func(s string) bool { return s != "**" && strings.Contains(s, "**") }):
		return "has ** inside a name; it stands alone for any number of folders, as in **/*.csv"
	}
	return ""
}
