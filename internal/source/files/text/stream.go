package text

import (
	"io"

	"github.com/bulkhead/bulkhead/internal/source/files/record"
)

// Stream is the text of a file, decoded to UTF-8 but not yet checked.
type Stream struct {
	io.Reader
	Encoding Encoding
	// Doubt is called on meeting bytes that the encoding does not allow. It
	// fails if the file turns out to be in another encoding. It may be nil.
	Doubt func() error
}

// Check reports whether some of the stream's text is sound.
func (s *Stream) Check(text []byte) (bool, error) {
	switch {
	case s.Encoding.Valid(text):
		return true, nil
	case s.Doubt == nil:
		return false, nil
	}
	return false, s.Doubt()
}

// BreakInvalid breaks the rows of a freshly cut block whose bytes the encoding does not allow.
func (s *Stream) BreakInvalid(b *record.Block) error {
	if sound, err := s.Check(b.Bytes); sound || err != nil {
		return err
	}
	why := "the line has bytes that are not valid " + s.Encoding.Name + "; correct them, or set encoding"
	for row, span := range b.Rows {
		if !s.Encoding.Valid(b.At(span)) {
			b.Break(row, why)
		}
	}
	return nil
}
