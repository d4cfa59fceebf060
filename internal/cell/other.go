package cell

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"strconv"
	"unicode/utf8"
)

var booleanWords = [2][]string{{"false", "0", "f", "no", "n", "off", "0.0"}, {"true", "1", "t", "yes", "y", "on", "1.0"}}

func parseBoolean(text []byte) (Value, string) {
	for value, words := range booleanWords {
		for _, word := range words {
			if isWord(text, word) {
				return Value{Low: uint64(value)}, ""
			}
		}
	}
	return Value{}, "is not true or false"
}

// parseUUID reads 32 hexadecimal digits, with all four dashes or none, in braces or not.
func parseUUID(text []byte) (Value, string) {
	const why = "is not a UUID"
	if n := len(text); n > 2 && text[0] == '{' && text[n-1] == '}' {
		text = text[1 : n-1]
	}
	dashed := len(text) == 36
	if !dashed && len(text) != 32 {
		return Value{}, why
	}
	var v Value
	for i, c := range text {
		var nibble byte
		switch {
		case dashed && (i == 8 || i == 13 || i == 18 || i == 23):
			if c != '-' {
				return Value{}, why
			}
			continue
		case isDigit(c):
			nibble = c - '0'
		case (c|0x20)-'a' < 6:
			nibble = (c | 0x20) - 'a' + 10
		default:
			return Value{}, why
		}
		v = Value{Low: v.Low<<4 | uint64(nibble), High: v.High<<4 | v.Low>>60}
	}
	return v, ""
}

// CheckText says why bytes are not text.
func CheckText(text []byte) (why string) {
	if !utf8.Valid(text) {
		return "is not valid UTF-8"
	}
	return ""
}

// CheckJSON says why text is not one JSON value.
func CheckJSON(text []byte) (why string) {
	if !json.Valid(text) || !utf8.Valid(text) || HasLoneSurrogate(text) {
		return "is not valid JSON"
	}
	return ""
}

// HasLoneSurrogate reports whether well-formed JSON escapes half of a UTF-16
// pair without the other. That stands for no character, and the engine refuses it.
func HasLoneSurrogate(text []byte) bool {
	wantLow := false
	for {
		i := bytes.IndexByte(text, '\\')
		if i < 0 || wantLow && (i > 0 || text[1] != 'u') {
			return wantLow
		}
		if text[i+1] != 'u' {
			text = text[i+2:]
			continue
		}
		unit, _ := strconv.ParseUint(view(text[i+2:i+6]), 16, 16)
		if isLow := unit&0xfc00 == 0xdc00; isLow != wantLow {
			return true
		}
		wantLow, text = unit&0xfc00 == 0xd800, text[i+6:]
	}
}

// AppendBlob appends the bytes that text stands for: hexadecimal after \x, as
// PostgreSQL (\x00ff) or DuckDB (\x00\xFF) writes it, or else the text itself.
func AppendBlob(dst, text []byte) (out []byte, why string) {
	marker := []byte(`\x`)
	digits, isHex := bytes.CutPrefix(text, marker)
	if !isHex {
		return append(dst, text...), ""
	}
	out = dst
	for run := range bytes.SplitSeq(digits, marker) {
		var err error
		if out, err = hex.AppendDecode(out, run); err != nil {
			return dst, `starts with \x, but does not go on in pairs of hexadecimal digits`
		}
	}
	return out, ""
}
