package pattern

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/suggest"
)

var (
	tableExtensions = []string{".csv", ".tsv", ".xlsx", ".xls", ".xlsm", ".ods", ".json", ".jsonl", ".ndjson", ".parquet"}
	// copyEnding is what people and their file managers add to the name of a newer copy.
	copyEnding = regexp.MustCompile(`^[ _.-]*(\(\d+\)|\d[\d_.-]*|v\d+|copy( ?\(?\d+\)?)?|new|final|fixed|updated|corrected)$`)
)

// likeness tells the names that nearly match the pattern of a file's name.
type likeness struct {
	whole segment
	lower segment
	stem  segment // in lower case, without extensions
	ext   string
}

func newLikeness(s segment) *likeness {
	lower := strings.ToLower(s.text)
	stem, ext := splitExtension(lower)
	return &likeness{whole: s, lower: compileSegment(lower), stem: compileSegment(stem), ext: ext}
}

// splitExtension takes off an extension, and that of a compressor after it.
func splitExtension(name string) (stem, ext string) {
	if ext = path.Ext(name); ext == ".gz" || ext == ".zip" || ext == ".bz2" || ext == ".zst" || ext == ".xz" {
		name = strings.TrimSuffix(name, ext)
	}
	ext = path.Ext(name)
	return strings.TrimSuffix(name, ext), ext
}

// isNear judges a name that did not match. A slip in spelling counts only in a
// folder where nothing matched, since there it is likely to be the missing file.
func (l *likeness) isNear(name string, lacking bool) bool {
	if first := l.lower.tokens[0].literal; !lacking && first != "" && name[0]|0x20 != first[0]|0x20 || IsPassedOver(name) {
		return false
	}
	lower := strings.ToLower(strings.TrimSpace(name))
	if _, ok := match(l.lower.tokens, lower, nil); ok {
		return true
	}
	stem, ext := splitExtension(lower)
	isTable := ext == l.ext || slices.Contains(tableExtensions, ext)
	if !l.stem.isLiteral() {
		_, ok := match(l.stem.tokens, stem, nil)
		return ok && isTable
	}
	rest, starts := strings.CutPrefix(stem, l.stem.text)
	switch {
	case starts && (rest == "" || rest == l.ext):
		return isTable || ext == ".txt" || ext == ""
	case !isTable:
		return false
	case starts && copyEnding.MatchString(rest):
		return true
	case !lacking:
		return false
	}
	_, near := suggest.Near(stem, []string{l.stem.text})
	return near
}

// isMisplaced reports whether a file above the pattern's last folder has the very name that is wanted there.
func (l *likeness) isMisplaced(name string) bool {
	_, ok := match(l.whole.tokens, name, nil)
	return ok && l.stem.isLiteral()
}

func differsInCase(s segment, name string) bool {
	return s.isLiteral() && strings.EqualFold(s.text, name)
}
