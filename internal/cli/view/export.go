package view

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/cli/tty"
	"github.com/bulkhead/bulkhead/internal/report"
)

// JSON writes a report as one line.
func (p Page) JSON(value any) error {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	return p.jsonLine(bytes.TrimSuffix(line.Bytes(), []byte("\n")))
}

// jsonLine also escapes the control characters that JSON lets stand. They can only be in strings.
func (p Page) jsonLine(line []byte) error {
	if bytes.ContainsFunc(line, tty.IsControl) {
		var escaped bytes.Buffer
		for _, r := range string(line) {
			if tty.IsControl(r) {
				fmt.Fprintf(&escaped, `\u%04x`, r)
			} else {
				escaped.WriteRune(r)
			}
		}
		line = escaped.Bytes()
	}
	_, err := p.Out.Write(append(line, '\n'))
	return err
}

// csvField quotes text where a reader needs that. Package csv cannot tell null from empty text.
func (p Page) csvField(text string) string {
	if p.Terminal {
		text = tty.SafeLines(text)
	}
	if strings.ContainsAny(text, ",\"\r\n") {
		return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	return text
}

func (p Page) csvLine(fields []string) error {
	line := strings.Join(fields, ",")
	if line == "" {
		line = `""` // readers skip a blank line, and would lose the row
	}
	_, err := io.WriteString(p.Out, line+"\n")
	return err
}

// ErrorSheet writes the header of a sheet of the tables' error rows, and returns a function that writes a row.
func (p Page) ErrorSheet(tables []*catalog.Table) (func(report.ErrorRow) error, error) {
	header := []string{"table", "fragment", "rules", "message", "file", "line", "sheet", "cell", "first_seen", "text"}
	fixed := len(header)
	var columns []string
	seen := map[string]bool{}
	for _, t := range tables {
		for _, c := range t.Columns {
			if seen[c.Name] {
				continue
			}
			title := c.Name
			if slices.Contains(header[:fixed], strings.ToLower(title)) {
				title = "values." + title
			}
			seen[c.Name], columns, header = true, append(columns, c.Name), append(header, title)
		}
	}
	write := func(cells []string) error {
		for i, text := range cells {
			cells[i] = p.csvField(defuse(text))
		}
		return p.csvLine(cells)
	}
	return func(row report.ErrorRow) error {
		cells := []string{
			row.Table, row.Fragment, strings.Join(row.Rules, " "), row.Message, row.File,
			strconv.FormatInt(row.Line, 10), row.Sheet, row.Cell, row.FirstSeen.UTC().Format(time.RFC3339), row.Text,
		}
		for _, column := range columns {
			cells = append(cells, row.Values[column])
		}
		return write(cells)
	}, write(header)
}

// defuse puts an apostrophe before text that a spreadsheet would run as a formula. A signed number stays as it is.
func defuse(text string) string {
	trimmed := strings.TrimSpace(text)
	if trimmed == "" || !strings.ContainsAny(trimmed[:1], "=+-@") && !strings.ContainsAny(text[:1], "\t\r") {
		return text
	}
	// A comma may be the decimal mark or a thousands separator.
	digits := strings.ReplaceAll(trimmed, ",", "")
	if _, err := strconv.ParseFloat(digits, 64); err == nil && strings.Trim(digits, "0123456789.eE+-") == "" {
		return text
	}
	return "'" + text
}
