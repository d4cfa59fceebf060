package jsonrows

import (
	"bytes"
	"fmt"

	"github.com/bulkhead/bulkhead/internal/source/files/record"
	"github.com/bulkhead/bulkhead/internal/source/files/text"
)

// scanner finds where a stream's values end, without checking what is inside them.
type scanner struct {
	*text.Buffer
	at      int
	dropped int64 // bytes that have left the buffer
	line    int64
}

func (s *scanner) slide() error {
	n := s.at
	s.at, s.dropped = 0, s.dropped+int64(n)
	return s.Slide(n)
}

func (s *scanner) advance(n int) {
	s.line += int64(bytes.Count(s.Data[s.at:s.at+n], []byte{'\n'}))
	s.at += n
}

// seek goes forward to an offset in the stream.
func (s *scanner) seek(offset int64) error {
	for s.dropped+int64(len(s.Data)) < offset && !s.EOF {
		s.advance(len(s.Data) - s.at)
		if err := s.slide(); err != nil {
			return err
		}
	}
	s.advance(min(int(offset-s.dropped), len(s.Data)) - s.at)
	return nil
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\t' || c == '\r' }

// peek passes white space, and returns the next byte, or 0 at the end.
func (s *scanner) peek() (byte, error) {
	for {
		for ; s.at < len(s.Data); s.at++ {
			if c := s.Data[s.at]; !isSpace(c) {
				return c, nil
			} else if c == '\n' {
				s.line++
			}
		}
		if s.EOF {
			return 0, nil
		}
		if err := s.slide(); err != nil {
			return 0, err
		}
	}
}

func (s *scanner) expect(want byte) error {
	c, err := s.peek()
	if err != nil {
		return err
	}
	if c != want {
		return s.unexpected(fmt.Sprintf("%q", want))
	}
	s.at++
	return nil
}

func (s *scanner) unexpected(want string) error {
	if s.at == len(s.Data) {
		return s.cutShort()
	}
	found, _, _ := bytes.Cut(s.Data[s.at:min(s.at+20, len(s.Data))], []byte{'\n'})
	return fmt.Errorf("line %d is not valid JSON: it has %s in place of %s; correct the file", s.line, record.Quote(string(found)), want)
}

func (s *scanner) cutShort() error {
	return fmt.Errorf("the JSON is cut short, or has a bracket or quote that never closes, at line %d or after; send the whole file", s.line)
}

func tooDeep(line int64) error {
	return fmt.Errorf("the JSON at line %d is nested deeper than the limit of %d; flatten it", line, record.MaxDepth)
}

// value takes the next value. Its bytes last until the scanner is used again.
func (s *scanner) value() (value []byte, line int64, err error) {
	if _, err := s.peek(); err != nil {
		return nil, 0, err
	}
	var f frame
	for n := 0; ; {
		n += f.feed(s.Data[s.at+n:])
		switch {
		case f.tooDeep:
			return nil, 0, tooDeep(s.line)
		case n > record.MaxBytes:
			return nil, 0, record.TooLong(fmt.Sprintf("the value at line %d", s.line))
		case f.done && n == 0:
			return nil, 0, s.unexpected("a value")
		case f.done:
			value, line = s.Data[s.at:s.at+n], s.line
			s.advance(n)
			return value, line, nil
		case s.EOF:
			return nil, 0, s.cutShort()
		}
		if err := s.slide(); err != nil {
			return nil, 0, err
		}
	}
}

// skip passes a value of any length, or the rest of one that f is inside.
func (s *scanner) skip(f frame) error {
	for {
		s.advance(f.feed(s.Data[s.at:]))
		switch {
		case f.tooDeep:
			return tooDeep(s.line)
		case f.done:
			return nil
		case s.EOF:
			return s.cutShort()
		}
		if err := s.slide(); err != nil {
			return err
		}
	}
}

// frame follows the brackets and strings of one value, across as many pieces as it comes in.
type frame struct {
	depth             int
	inString, escaped bool
	done, tooDeep     bool
}

// feed returns how much of data belongs to the value.
func (f *frame) feed(data []byte) int {
	for i, c := range data {
		switch {
		case f.escaped:
			f.escaped = false
		case f.inString:
			f.escaped, f.inString = c == '\\', c != '"'
			if f.done = c == '"' && f.depth == 0; f.done {
				return i + 1
			}
		case c == '"':
			f.inString = true
		case c == '{' || c == '[':
			f.depth++
			if f.tooDeep = f.depth > record.MaxDepth; f.tooDeep {
				return i
			}
		case f.depth == 0:
			if f.done = c == ',' || c == '}' || c == ']' || isSpace(c); f.done {
				return i
			}
		case c == '}' || c == ']':
			f.depth--
			if f.done = f.depth == 0; f.done {
				return i + 1
			}
		}
	}
	return len(data)
}
