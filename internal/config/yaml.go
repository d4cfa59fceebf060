package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/loaderlimits"
	xunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/bulkhead/bulkhead/internal/catalog"
)

// Limits of a configuration.
const (
	maxBytes = 4 << 20
	maxDepth = 64
	// These two count an alias as a copy of what it stands for.
	maxValues        = 1_000_000
	maxExpandedBytes = 32 << 20
)

var tooDeep = fmt.Sprintf("the configuration is nested deeper than the limit of %d levels; look for brackets that are never closed", maxDepth)

// parseYAML returns the top node of the file's only document.
func parseYAML(path string, data []byte) (*yaml.Node, error) {
	text, err := decode(path, data)
	if err != nil {
		return nil, err
	}
	start := catalog.Position{File: path, Line: 1, Column: 1}
	loader, err := yaml.NewLoader(bytes.NewReader(text), yaml.WithPlugin(loaderlimits.New(loaderlimits.DepthValue(maxDepth))))
	if err != nil {
		return nil, syntaxError(start, text, err)
	}
	var top *yaml.Node
	for {
		var document yaml.Node
		err := loader.Load(&document)
		switch {
		case errors.Is(err, io.EOF) && top == nil:
			return nil, catalog.Errorf(start, "the configuration is empty; %s", howToGetOne)
		case errors.Is(err, io.EOF):
			return top, nil
		case err != nil:
			return nil, syntaxError(start, text, err)
		case len(document.Content) == 0 || isBlank(document.Content[0]):
		case top != nil:
			at := catalog.Position{File: path, Line: document.Line, Column: document.Column}
			return nil, catalog.Errorf(at, "a second YAML document starts here; remove this line, so that the file is one")
		default:
			top = document.Content[0]
		}
	}
}

// decode returns the file as UTF-8 with plain line ends, so that it has the lines that an editor shows.
func decode(path string, data []byte) ([]byte, error) {
	at := catalog.Position{File: path}
	if len(data) > maxBytes {
		return nil, catalog.Errorf(at, "the configuration is larger than the limit of %d MiB; check that this is the right file, or split the project", maxBytes>>20)
	}
	text, _, err := transform.Bytes(xunicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, catalog.Errorf(at, "the configuration cannot be decoded (%v); save it as UTF-8", err)
	}
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))

	at.Line, at.Column = 1, 1
	for rest := text; len(rest) > 0; {
		r, size := utf8.DecodeRune(rest)
		rest = rest[size:]
		switch {
		case r == '\n':
			at.Line, at.Column = at.Line+1, 0
		case r == utf8.RuneError && size == 1:
			return nil, catalog.Errorf(at, "this character is not UTF-8; save the file as UTF-8")
		case r != '\t' && unicode.IsControl(r):
			return nil, catalog.Errorf(at, "here is the control character %U; remove it, or save the file as UTF-8 text", r)
		}
		at.Column++
	}
	if json.Valid(text) {
		text = jsonAsYAML(text)
	}
	return text, nil
}

// An escaped backslash is matched too, so that what follows it is not taken for an escape.
var surrogatePair = regexp.MustCompile(`\\\\|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w`)

// jsonAsYAML rewrites what JSON allows and the YAML parser does not: a tab
// before the first brace, and a character escaped as two halves.
func jsonAsYAML(text []byte) []byte {
	text = bytes.ReplaceAll(text, []byte("\t"), []byte(" "))
	return surrogatePair.ReplaceAllFunc(text, func(escape []byte) []byte {
		var character string
		if err := json.Unmarshal(fmt.Appendf(nil, `"%s"`, escape), &character); err != nil || character == `\` {
			return escape
		}
		return []byte(character)
	})
}

// isBlank reports whether nothing at all is written where a value belongs.
func isBlank(n *yaml.Node) bool { return isPlain(n) && n.Value == "" }

func isPlain(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Style == 0 }

// syntaxError words the parser's complaint. It never shows the line, which may hold a password.
func syntaxError(at catalog.Position, text []byte, err error) error {
	cause, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return catalog.Errorf(at, "this is not valid YAML: %v", err)
	}
	mark := cause.Mark
	if strings.Contains(cause.Message, "end of stream") || strings.Contains(cause.ContextMsg, "simple key") {
		mark = cause.ContextMark // the parser gave up far from the mistake
	}
	if mark.Line > 0 {
		at.Line, at.Column = mark.Line, max(mark.Column, 1)
	}
	return &catalog.Error{At: at, Message: explain(cause, lineOf(text, at.Line), at)}
}

func lineOf(text []byte, number int) string {
	for line := range bytes.Lines(text) {
		if number--; number == 0 {
			return strings.TrimSuffix(string(line), "\n")
		}
	}
	return ""
}

const (
	quotePattern = `a path with { or * needs quotes in YAML; write it like from: "{institution}/student.csv"`
	curlyQuotes  = `YAML does not know curly quotes; put straight ones (") around the value`
)

// pitfalls are things that users write and YAML forbids. Each pattern is tried
// on the line as far as the character at which the parser stopped.
var pitfalls = []struct {
	before  *regexp.Regexp
	message string
}{
	{regexp.MustCompile(`^ *\t\s*\S?$`), "this line is indented with a tab, which YAML forbids; indent with spaces"},
	{regexp.MustCompile(`\$\{$`), `a value with ${…} needs quotes inside braces; write it like "${NAME}"`},
	{regexp.MustCompile(`\bfrom:\s+(\*|\{\w[^{}:,]*\}\s?.|[^\s"'{\[,$][^\s,]*\{)$`), quotePattern},
	{regexp.MustCompile(`:\s+[%,@|>` + "`" + `]$`), `a value that starts with this character needs quotes in YAML; write it like "%d.%m.%Y" or ","`},
	{regexp.MustCompile(`[:,\[] ?[“„‘]`), curlyQuotes},
}

func explain(cause *yaml.LoadError, line string, at catalog.Position) string {
	if strings.Contains(cause.Message, "max depth") {
		return tooDeep
	}
	characters := []rune(line)
	before := string(characters[:min(at.Column, len(characters))])
	for _, p := range pitfalls {
		if p.before.MatchString(before) {
			return p.message
		}
	}
	const invalid = "this is not valid YAML: "
	switch context := cause.ContextMsg; {
	case strings.Contains(cause.Message, "unknown anchor"):
		return "this alias has no anchor above it; define one with &NAME, or put the value in quotes if it is text"
	case strings.Contains(cause.Message, "end of stream"):
		return "this quote is never closed; close it"
	case strings.Contains(cause.Message, "escape"), strings.Contains(cause.Message, "hexadecimal"):
		return "a backslash inside double quotes starts an escape; use single quotes"
	case strings.Contains(context, "simple key"):
		return invalid + "expected a key with a colon and a space after it"
	case strings.Contains(context, "flow") && cause.ContextMark.Line > 0:
		return fmt.Sprintf("%s%s; close the bracket at line %d, column %d, or put quotes around a value that holds a comma, a bracket or a quote",
			invalid, cause.Message, cause.ContextMark.Line, cause.ContextMark.Column)
	}
	return invalid + cause.Message + "; check the indentation, and put quotes around a whole value that holds a colon or starts with a quote"
}
