package delimited

import (
	"bytes"
	"fmt"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/source/files/record"
	"github.com/bulkhead/bulkhead/internal/source/files/text"
)

// cutter finds where records end.
type cutter struct {
	*text.Buffer
	at        int // of the next record
	line      int64
	delimiter delimiter
	// A row has from fewest to most cells. Both are 0 until the header is found.
	fewest, most int
	feeds        bool // as the dialect has it
}

// extent is where a record ends.
type extent struct {
	end, next int // before and after its line end
	lines     int64
	unclosed  bool // no quote closes the one that this line opens
}

func (c *cutter) use(d Dialect) {
	c.delimiter, c.fewest, c.most = delimiter{[]byte(d.Delimiter), d.Spaced}, d.Cells, d.Cells+d.Trailing
	c.feeds = d.Feeds
}

func (c *cutter) pass(r extent) {
	c.at = r.next
	c.line += r.lines
}

// record measures the record at c.at, which is empty at the end of the file.
// To read on, it may drop what comes before c.at, if asked to slide.
func (c *cutter) record(slide bool) (extent, error) {
	for {
		r, ok := c.measure()
		if ok && c.feeds {
			r, ok = c.overReturns(r)
		}
		switch {
		case r.end-c.at > record.MaxBytes:
			return r, c.tooLong()
		case ok:
			return r, nil
		case len(c.Data)-c.at > record.MaxBytes+2:
			return c.giveUpQuote()
		}
		drop := 0
		if slide {
			drop, c.at = c.at, 0
		}
		if err := c.Slide(drop); err != nil {
			return r, err
		}
	}
}

func (c *cutter) tooLong() error { return record.TooLong(fmt.Sprintf("line %d", c.line)) }

// giveUpQuote decides on a quote that is still open at the limit of a line's
// length. If rows follow, it is a stray one; if not, the cell is too long.
func (c *cutter) giveUpQuote() (extent, error) {
	const lookahead = 1 << 20
	end, next, _ := c.Line(c.at)
	if c.most > 0 && !c.hasRow(c.Data[next:min(next+lookahead, len(c.Data))]) {
		return extent{}, c.tooLong()
	}
	return extent{end: end, next: next, lines: 1}, nil
}

// measure is not ok if the record may go on past the buffer. A record whose
// quotes are not sound is cut off at its first line end, for splitting to refuse.
func (c *cutter) measure() (r extent, ok bool) {
	end, next, ok := c.Line(c.at)
	first := extent{end: end, next: next, lines: 1}
	open := c.Quote(c.at)
	if !ok || open >= end {
		return first, ok
	}
	for quoted := 0; open < end; {
		if open > c.at && !c.delimiter.ends(c.Data[c.at:open]) {
			open = c.Quote(open + 1)
			continue
		}
		closing := c.closing(open)
		if closing == len(c.Data) {
			first.unclosed = true
			return first, c.EOF
		}
		if closing > end {
			if end, next, ok = c.Line(closing); !ok {
				return first, false
			}
		}
		rest := skipPadding(c.Data[closing+1:end], c.delimiter.mark)
		if quoted++; len(rest) > 0 && !bytes.HasPrefix(rest, c.delimiter.mark) || end > first.end && quoted > c.mostQuoted() {
			return first, true
		}
		open = c.Quote(closing + 1)
	}
	if end == first.end {
		return first, true
	}
	whole := c.Data[c.at:end]
	if c.most > 0 && !c.fits(countCells(whole, c.delimiter)) && c.hasRow(c.Data[first.next:end]) {
		return first, true
	}
	return extent{end: end, next: next, lines: 1 + text.CountLines(whole)}, true
}

// overReturns extends a record past a bare CR that does not stand between two
// rows. It is then inside a value, and ending the record there would cut that short.
func (c *cutter) overReturns(r extent) (_ extent, ok bool) {
	for r.next == r.end+1 && r.next < len(c.Data) && c.Data[r.end] == '\r' {
		end, next, ok := c.Line(r.next)
		if !ok {
			return r, false
		}
		before, after := c.Data[c.at:r.end], c.Data[r.next:end]
		isRow := func(line []byte) bool { return c.fewest > 1 && c.fits(countCells(line, c.delimiter)) }
		if len(before) == 0 || len(after) == 0 || isRow(after) && (isRow(before) || c.isBlank(before)) {
			break
		}
		r.end, r.next = end, next
	}
	return r, true
}

// mostQuoted bounds the search for the end of a record that is already too wide.
func (c *cutter) mostQuoted() int {
	if c.most == 0 {
		return catalog.MaxColumns
	}
	return 2*c.most + 8
}

// closing finds the quote that closes one, or returns len(Data).
func (c *cutter) closing(open int) int {
	at := c.Quote(open + 1)
	for at+1 < len(c.Data) && c.Data[at+1] == '"' {
		at = c.Quote(at + 2)
	}
	return at
}

func (c *cutter) fits(cells int) bool { return cells >= c.fewest && cells <= c.most }

// hasRow reports whether one of the lines would be a row by itself.
func (c *cutter) hasRow(lines []byte) bool {
	for line := range bytes.FieldsFuncSeq(lines, isLineEnd) {
		if c.fits(countCells(line, c.delimiter)) {
			return true
		}
	}
	return false
}

// holdsRows reports whether a sound record of several lines looks like rows
// between two stray quotes: each line has a row's delimiters, and starts alike.
func (c *cutter) holdsRows(lines []byte) bool {
	isDigit := func(c byte) bool { return c >= '0' && c <= '9' }
	for line := range bytes.FieldsFuncSeq(lines, isLineEnd) {
		if !c.fits(bytes.Count(line, c.delimiter.mark)+1) || isDigit(line[0]) != isDigit(lines[0]) {
			return false
		}
	}
	return c.fewest > 1
}

func isLineEnd(r rune) bool { return r == '\n' || r == '\r' }

// isBlank reports whether a line has nothing but delimiters, padding and empty quotes.
func (c *cutter) isBlank(line []byte) bool {
	const endOfFile = 0x1a // as old Windows programs write it
	for len(line) > 0 {
		switch {
		case line[0] == c.delimiter.mark[0] && bytes.HasPrefix(line, c.delimiter.mark):
			line = line[len(c.delimiter.mark):]
		case line[0] == ' ' || line[0] == '\t' || line[0] == endOfFile:
			line = line[1:]
		case line[0] == '"' && len(line) > 1 && line[1] == '"' && (len(line) == 2 || line[2] != '"'):
			line = line[2:]
		default:
			return false
		}
	}
	return true
}
