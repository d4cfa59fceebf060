package binlog

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
)

// The tags of MySQL's stored JSON.
const (
	smallObject = iota
	largeObject
	smallArray
	largeArray
	literal
	int16Tag
	uint16Tag
	int32Tag
	uint32Tag
	int64Tag
	uint64Tag
	doubleTag
	stringTag
	opaqueTag = 15
)

// maxDepth is above the server's own limit.
const maxDepth = 200

var (
	literals    = [...]string{"null", "true", "false"}
	scalarSizes = [256]int{literal: 1, int16Tag: 2, uint16Tag: 2, int32Tag: 4, uint32Tag: 4, int64Tag: 8, uint64Tag: 8, doubleTag: 8}
)

// AppendJSON spells a stored JSON value just as SELECT does.
func AppendJSON(dst, stored []byte) ([]byte, error) {
	if len(stored) == 0 {
		return append(dst, "null"...), nil
	}
	return appendValue(dst, stored[0], stored[1:], 0)
}

func appendValue(dst []byte, tag byte, data []byte, depth int) ([]byte, error) {
	c := cursor{rest: data}
	scalar := c.take(scalarSizes[tag])
	if c.short || depth > maxDepth {
		return nil, ErrMalformed
	}
	switch tag {
	case smallObject, largeObject, smallArray, largeArray:
		return appendContainer(dst, tag, data, depth)
	case literal:
		if int(scalar[0]) < len(literals) {
			return append(dst, literals[scalar[0]]...), nil
		}
	case int16Tag, int32Tag, int64Tag:
		return strconv.AppendInt(dst, Signed(scalar), 10), nil
	case uint16Tag, uint32Tag, uint64Tag:
		return strconv.AppendUint(dst, LittleEndian(scalar), 10), nil
	case doubleTag:
		return appendDouble(dst, math.Float64frombits(LittleEndian(scalar))), nil
	case stringTag:
		return appendString(dst, c.counted()), c.err()
	case opaqueTag:
		if format, value := Format(c.int(1)), c.counted(); !c.short {
			return appendOpaque(dst, format, value)
		}
	}
	return nil, ErrMalformed
}

// counted reads bytes whose count comes first, seven bits at a time.
func (c *cursor) counted() []byte {
	count, size := binary.Uvarint(c.rest)
	c.take(size)
	return c.take(int(count))
}

// appendContainer reads a count, a size, entries for the keys, and entries for the values.
// An entry holds an offset, or the value itself if that fits.
func appendContainer(dst []byte, tag byte, data []byte, depth int) (_ []byte, err error) {
	width, brackets := 2, "[]"
	if tag == largeObject || tag == largeArray {
		width = 4
	}
	entries, keys := cursor{rest: data}, cursor{}
	count := entries.int(width)
	entries.take(width)
	isObject := tag == smallObject || tag == largeObject
	if isObject {
		brackets, keys.rest = "{}", entries.take(count*(width+2))
	}
	dst = append(dst, brackets[0])
	for i := range count {
		if i > 0 {
			dst = append(dst, ", "...)
		}
		key := cursor{rest: data}
		if isObject {
			key.take(keys.int(width))
			dst = append(appendString(dst, key.take(keys.int(2))), ": "...)
		}
		tag, value := byte(entries.int(1)), cursor{rest: entries.take(width)}
		if size := scalarSizes[tag]; size == 0 || size > width {
			offset := value.int(width)
			value.rest = data
			value.take(offset)
		}
		if key.short || entries.short || value.short {
			return nil, ErrMalformed
		}
		if dst, err = appendValue(dst, tag, value.rest, depth+1); err != nil {
			return nil, err
		}
	}
	return append(dst, brackets[1]), entries.err()
}

var stringEscapes = [256]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}

func appendString(dst, text []byte) []byte {
	dst = append(dst, '"')
	for _, c := range text {
		switch {
		case stringEscapes[c] != 0:
			dst = append(dst, '\\', stringEscapes[c])
		case c < ' ':
			dst = fmt.Appendf(dst, `\u%04x`, c)
		default:
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}

// appendDouble uses an exponent only where the server does: below 1e-15, and for whole numbers from 1e15.
func appendDouble(dst []byte, f float64) []byte {
	size, whole := math.Abs(f), f == math.Trunc(f)
	if size != 0 && size < 1e-15 || size >= 1e15 && whole {
		digits, exponent, _ := bytes.Cut(strconv.AppendFloat(nil, f, 'e', -1, 64), []byte("e"))
		return append(append(append(dst, digits...), 'e'), bytes.TrimPrefix(exponent, []byte("+"))...)
	}
	if dst = strconv.AppendFloat(dst, f, 'f', -1, 64); whole {
		dst = append(dst, ".0"...)
	}
	return dst
}

// appendOpaque spells a value of an SQL type within JSON.
func appendOpaque(dst []byte, format Format, value []byte) ([]byte, error) {
	switch format {
	case Decimal:
		c := cursor{rest: value}
		precision, scale := c.int(1), c.int(1)
		if len(c.rest) == 0 || len(c.rest) != decimalSize(precision, scale) {
			return nil, ErrMalformed
		}
		return AppendDecimal(dst, c.rest, precision, scale), nil
	case Date, OldTime, OldDatetime, OldTimestamp:
		return append(appendOpaqueTime(append(dst, '"'), format, int(LittleEndian(value))), '"'), nil
	}
	const lineBytes = 57 // make 76 characters
	dst = fmt.Appendf(dst, `"base64:type%d:`, format)
	for ; len(value) > lineBytes; value = value[lineBytes:] {
		dst = append(base64.StdEncoding.AppendEncode(dst, value[:lineBytes]), `\n`...)
	}
	return append(base64.StdEncoding.AppendEncode(dst, value), '"'), nil
}

func appendOpaqueTime(dst []byte, format Format, n int) []byte {
	if n < 0 {
		dst, n = append(dst, '-'), -n
	}
	switch packed, micros := n>>24, n&(1<<24-1); format {
	case Date:
		return appendPackedDay(dst, packed)
	case OldTime:
		return appendPackedClock(dst, packed, micros)
	default:
		return appendPackedDatetime(dst, packed, micros)
	}
}
