package mysql

import (
	"bytes"
	"encoding/hex"
	"math"
	"net/netip"
	"strconv"
	"strings"
)

// selected is the expression that reads a column with all its digits and no padding.
func (t *columnType) selected(column string) string {
	switch name := quoteName(column); {
	case t.family == floatFamily, t.family == doubleFamily:
		return name + " + 0e0" // the server prints only six digits of a FLOAT
	case t.family == bitFamily:
		return "cast(" + name + " as unsigned)"
	case t.family == yearFamily, t.zerofill:
		return name + " + 0"
	default:
		return name
	}
}

// respelled reports whether appendSelected does more than append.
func (t *columnType) respelled() bool {
	switch t.family {
	case floatFamily, doubleFamily, timestampFamily, bytesFamily, inetFamily:
		return true
	case timeFamily, datetimeFamily:
		return t.size(0) > 0
	}
	return false
}

// appendSelected turns what the server sent for the selected expression into the value's text.
func (t *columnType) appendSelected(dst, sent []byte) []byte {
	switch t.family {
	case floatFamily, doubleFamily:
		if f, err := strconv.ParseFloat(string(sent), 64); err == nil {
			return t.appendFloat(dst, f)
		}
	case timeFamily, datetimeFamily, timestampFamily:
		return t.finishTime(append(dst, sent...), len(dst))
	case bytesFamily:
		return appendBytes(dst, sent)
	case inetFamily:
		if address, err := netip.ParseAddr(string(sent)); err == nil {
			return address.AppendTo(dst)
		}
	}
	return append(dst, sent...)
}

// appendFloat writes the fewest digits that tell the value from its neighbours.
func (t *columnType) appendFloat(dst []byte, f float64) []byte {
	bits, format := 64, byte('f')
	if t.family == floatFamily {
		bits = 32
	}
	if f == 0 {
		return append(dst, '0')
	}
	if size := math.Abs(f); size < 1e-6 || size >= 1e21 {
		format = 'e'
	}
	return strconv.AppendFloat(dst, f, format, -1, bits)
}

// finishTime tidies the time at dst[start:]: no zeros end its fraction, and an instant has a zone.
func (t *columnType) finishTime(dst []byte, start int) []byte {
	if bytes.IndexByte(dst[start:], '.') >= 0 {
		dst = bytes.TrimSuffix(bytes.TrimRight(dst, "0"), []byte("."))
	}
	if t.family == timestampFamily && dst[start] != '0' {
		dst = append(dst, "+00"...)
	}
	return dst
}

func appendBytes(dst, value []byte) []byte { return hex.AppendEncode(append(dst, `\x`...), value) }

// literal turns a value's text into SQL that equals the value. Text that fits no value becomes null.
func (t *columnType) literal(text string) string {
	switch t.family {
	case integerFamily, decimalFamily, bitFamily, yearFamily, doubleFamily:
		return numberLiteral(text)
	case floatFamily:
		f, err := strconv.ParseFloat(text, 32)
		if err != nil {
			return "null"
		}
		return numberLiteral(strconv.FormatFloat(f, 'e', -1, 64))
	case timestampFamily:
		return quoteText(strings.TrimSuffix(text, "+00"))
	case bytesFamily:
		value, err := hex.DecodeString(strings.TrimPrefix(text, `\x`))
		if err != nil {
			return "null"
		}
		return "x'" + hex.EncodeToString(value) + "'"
	}
	return quoteText(text)
}

// numberLiteral has no quotes, with which the server would compare large integers as doubles.
func numberLiteral(text string) string {
	if _, err := strconv.ParseFloat(text, 64); err != nil || strings.Trim(text, "0123456789+-.e") != "" {
		return "null"
	}
	return text
}
