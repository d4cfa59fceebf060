// Package text turns a file's bytes into UTF-8, and finds its lines.
package text

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"
)

// The encodings that are assumed when nothing names one.
const (
	UTF8     = "utf-8"
	Fallback = "windows-1252"
)

// Encoding is a way to write text as bytes.
type Encoding struct {
	Name  string
	codec encoding.Encoding // nil for UTF-8
}

// Named finds an encoding by any of its usual names.
func Named(name string) (Encoding, error) {
	switch name {
	case UTF8:
		return Encoding{Name: UTF8}, nil
	case "utf-32le":
		return Encoding{name, utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)}, nil
	case "utf-32be":
		return Encoding{name, utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)}, nil
	}
	if codec, err := htmlindex.Get(name); err == nil {
		if canonical, _ := htmlindex.Name(codec); canonical == UTF8 {
			return Encoding{Name: UTF8}, nil
		}
		return Encoding{name, codec}, nil
	}
	if codec, err := ianaindex.IANA.Encoding(name); err == nil && codec != nil {
		return Encoding{name, codec}, nil
	}
	return Encoding{}, fmt.Errorf("the encoding %q is not known; set encoding to a name like utf-8 or windows-1250", name)
}

var byteOrderMarks = [...]struct{ mark, name string }{
	{"\xef\xbb\xbf", UTF8},
	{"\xff\xfe\x00\x00", "utf-32le"},
	{"\x00\x00\xfe\xff", "utf-32be"},
	{"\xff\xfe", "utf-16le"},
	{"\xfe\xff", "utf-16be"},
}

// Sniff names the encoding that a file's first bytes prove, if they prove one,
// and gives the length of its byte order mark.
func Sniff(head []byte) (name string, markBytes int) {
	for _, b := range byteOrderMarks {
		if bytes.HasPrefix(head, []byte(b.mark)) {
			return b.name, len(b.mark)
		}
	}
	// In UTF-16, every other byte of Latin text is zero.
	var zeros [2]int
	head = head[:min(len(head), 64)]
	for i, c := range head {
		if c == 0 {
			zeros[i%2]++
		}
	}
	switch enough := max(2, len(head)/4); {
	case zeros[1] >= enough && zeros[0] == 0:
		return "utf-16le", 0
	case zeros[0] >= enough && zeros[1] == 0:
		return "utf-16be", 0
	}
	return "", 0
}

// Decode gives the text of r as UTF-8. UTF-8 itself is passed on unchecked.
func (e Encoding) Decode(r io.Reader) io.Reader {
	if e.codec == nil {
		return r
	}
	return transform.NewReader(r, e.codec.NewDecoder())
}

// Encode gives the bytes that Decode would turn into text, if there are any.
func (e Encoding) Encode(text []byte) ([]byte, bool) {
	if e.codec == nil {
		return text, true
	}
	encoded, err := e.codec.NewEncoder().Bytes(text)
	return encoded, err == nil
}

// Valid reports whether decoded text came from bytes that the encoding allows.
func (e Encoding) Valid(decoded []byte) bool {
	if e.codec == nil {
		return utf8.Valid(decoded)
	}
	// A decoder writes U+FFFD for what it cannot read; only Unicode's own encodings can also mean it.
	return strings.HasPrefix(e.Name, "utf-") || !bytes.Contains(decoded, []byte("\ufffd"))
}

// MostlyInvalid reports whether most of a stream's non-ASCII bytes are not valid
// UTF-8. If it is growing, a character that is cut short at its end does not count.
func MostlyInvalid(r io.Reader, growing bool) (bool, error) {
	b := NewBuffer(r)
	defer b.Release()
	var valid, invalid int64
	for at := 0; !b.EOF; {
		if err := b.Slide(at); err != nil {
			return false, err
		}
		for at = skipASCII(b.Data, 0); at < len(b.Data); at = skipASCII(b.Data, at) {
			if (growing || !b.EOF) && !utf8.FullRune(b.Data[at:]) {
				break
			}
			_, size := utf8.DecodeRune(b.Data[at:])
			if at += size; size == 1 {
				invalid++
			} else {
				valid += int64(size)
			}
		}
	}
	return invalid > valid, nil
}

func skipASCII(data []byte, at int) int {
	for at+8 <= len(data) && binary.LittleEndian.Uint64(data[at:])&0x8080808080808080 == 0 {
		at += 8
	}
	for at < len(data) && data[at] < utf8.RuneSelf {
		at++
	}
	return at
}

// Printable makes text valid UTF-8, by writing each stray byte as \xNN.
func Printable(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	const digits = "0123456789abcdef"
	out := make([]byte, 0, len(text)+8)
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 {
			out = append(out, '\\', 'x', digits[text[0]>>4], digits[text[0]&15])
		} else {
			out = append(out, text[:size]...)
		}
		text = text[size:]
	}
	return string(out)
}
