package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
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
	// maxEntries is judged by lines and commas, before the parser spends seconds on millions of tiny values.
	maxEntries = 300_000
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

	entries := 0
	for line := range bytes.Lines(text) {
		at.Line++
		if err := checkCharacters(at, line); err != nil {
			return nil, err
		}
		if content := bytes.TrimSpace(line); len(content) > 0 && content[0] != '#' {
			entries += 1 + bytes.Count(content[:len(content)-1], []byte(","))
		}
		if entries > maxEntries {
			at.Column = 1
			return nil, catalog.Errorf(at, "the configuration passes the limit of %d entries here; check that this is the right file, or split the project", maxEntries)
		}
	}
	if json.Valid(text) {
		text = jsonAsYAML(text)
	}
	return text, nil
}

const noBreakSpace = '\u00a0'

// checkCharacters finds what is in a line that an editor may not show.
func checkCharacters(at catalog.Position, line []byte) error {
	spaceMatters, inText := true, false // in the indentation and after a key's colon
	for len(line) > 0 {
		r, size := utf8.DecodeRune(line)
		line = line[size:]
		at.Column++
		switch {
		case r == utf8.RuneError && size == 1:
			return catalog.Errorf(at, "this character is not UTF-8; save the file as UTF-8")
		case r != '\t' && r != '\n' && unicode.IsControl(r):
			return catalog.Errorf(at, "here is the control character %U; remove it, or save the file as UTF-8 text", r)
		case r == noBreakSpace && spaceMatters && !inText:
			return catalog.Errorf(at, "this is a no-break space, as in text copied from a web page; replace it with a plain space")
		case r == '"' || r == '\'' || r == '#':
			inText = true
		}
		spaceMatters = r == ':' || spaceMatters && r == ' '
	}
	return nil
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
