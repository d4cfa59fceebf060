package files

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/source/files/delimited"
)

const markVersion = 2

// mark is the stored record of a file's last read. Version and Stamp must stay
// first: listing compares them as text, without decoding the rest.
type mark struct {
	Version  int    `json:"v"`
	Stamp    string `json:"stamp"`
	Settings string `json:"settings"` // the profile's digest
	Owner    string `json:"owner,omitempty"`
	// Learnt has the readings that values have proved, in this version of the
	// file or an earlier one, by column. Style is the delimiter or format that they came with.
	Learnt map[string]string `json:"learnt,omitempty"`
	Style  string            `json:"style,omitempty"`
	// Used has the readings that this version's rows were read by, proved or not.
	Used map[string]string `json:"used,omitempty"`
	// Firm has the readings that a value has proved firmly; see tally.
	Firm   []string `json:"firm,omitempty"`
	Trace  *trace   `json:"trace,omitempty"` // in a table that appends
	Resume *resume  `json:"resume,omitempty"`
}

// resume is how to read on in a file that has grown.
type resume struct {
	Inode  uint64 `json:"inode"`
	Size   int64  `json:"size"`            // when it was read
	Digest string `json:"digest"`          // of that much
	Offset int64  `json:"offset"`          // after the last complete row
	Line   int64  `json:"line"`            // at Offset
	Taken  bool   `json:"taken,omitempty"` // a row without a line end was read from there
	Again  bool   `json:"again,omitempty"` // Offset is no place to go on from: once grown, the file is read whole

	Format   catalog.Format     `json:"format"`
	Encoding string             `json:"encoding"`
	Dialect  *delimited.Dialect `json:"dialect,omitempty"`
	Detected map[string]string  `json:"detected,omitempty"`
}

// leftSuffix ends the stamp of a file whose last line was left, so that it matches no file.
const leftSuffix = " left"

// stamp changes whenever a file's content does.
type stamp struct {
	size              int64
	modified, changed int64 // nanoseconds since 1970
	inode             uint64
}

func (s stamp) appendText(to []byte, digest string) []byte {
	for _, n := range [...]int64{s.size, s.modified, s.changed} {
		to = append(strconv.AppendInt(to, n, 10), ' ')
	}
	return append(append(strconv.AppendUint(to, s.inode, 10), ' '), digest...)
}

func (s stamp) text(digest string) string { return string(s.appendText(nil, digest)) }

// isMarkOf reports whether a mark is that of a complete read of this very file, under the same settings.
func isMarkOf(encoded []byte, s stamp, digest string) bool {
	prefix := strconv.AppendInt(append(make([]byte, 0, 128), `{"v":`...), markVersion, 10)
	prefix = append(s.appendText(append(prefix, `,"stamp":"`...), digest), '"')
	return bytes.HasPrefix(encoded, prefix)
}

// decodeMark returns an empty mark for one that it cannot use, so that the file is read whole.
func decodeMark(encoded []byte) mark {
	var m mark
	if err := json.Unmarshal(encoded, &m); err != nil || m.Version != markVersion {
		return mark{}
	}
	return m
}

// digestTable covers what in a table's definition decides how its files are read.
func digestTable(t *catalog.Table) string {
	h := xxh3.New()
	parts, _ := t.PartColumns()
	_, _ = fmt.Fprintf(h, "%q %t %q %q %q", t.From, t.Changes == catalog.Append, t.DeletedWhen.SQL, t.Source.TenantColumn, catalog.Names(parts))
	for _, c := range t.Columns {
		_, _ = fmt.Fprintf(h, "\n%q %s %t %q %q %t %q", c.Name, c.Type, c.FromPath, c.From, c.Format, c.Optional, c.Expr.SQL)
	}
	return strconv.FormatUint(h.Sum64(), 16)
}

func digestSettings(s catalog.Settings, definition string) string {
	text := fmt.Sprintf("%s %q %q %q %q %q %q %q %q %d", definition,
		nullSpellings(s), s.Format, s.Delimiter, s.Encoding, s.Decimal, s.DateFormat, s.Timezone, s.Sheet, s.HeaderRow)
	return strconv.FormatUint(xxh3.HashString(text), 16)
}
