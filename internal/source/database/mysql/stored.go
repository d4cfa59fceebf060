package mysql

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"math"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/bulkhead/bulkhead/internal/source/database"
	"github.com/bulkhead/bulkhead/internal/source/database/mysql/binlog"
)

// errMisfit says that the binlog's rows cannot be read as the table was described.
var errMisfit = errors.New("the rows do not fit the table")

// storedColumn gives a value in the binlog the text that a snapshot gives it.
type storedColumn struct {
	columnType
	converter *charset // nil if the text is UTF-8 already
	width     int      // to which zeros pad a value; the binlog drops them
}

var addressWidths = map[string]int{"uuid": 16, "inet6": 16, "inet4": 4}

func (l *changeLog) storedColumn(column database.Column) storedColumn {
	c := storedColumn{columnType: parseType(column.Native)}
	if c.width = addressWidths[c.name]; c.name == "binary" {
		c.width = c.size(0)
	}
	if c.family == textFamily && c.charset != "" && !strings.HasPrefix(c.charset, "utf8") {
		if l.charsets[c.charset] == nil {
			l.charsets[c.charset] = &charset{name: c.charset, server: l.session}
		}
		c.converter = l.charsets[c.charset]
	}
	return c
}

var formats = [...][]binlog.Format{
	integerFamily:   {binlog.Tiny, binlog.Short, binlog.Int24, binlog.Long, binlog.LongLong},
	decimalFamily:   {binlog.Decimal},
	floatFamily:     {binlog.Float},
	doubleFamily:    {binlog.Double},
	bitFamily:       {binlog.Bit},
	yearFamily:      {binlog.Year},
	dateFamily:      {binlog.Date},
	timeFamily:      {binlog.Time},
	datetimeFamily:  {binlog.Datetime},
	timestampFamily: {binlog.Timestamp},
	textFamily:      {binlog.Varchar, binlog.Char, binlog.Blob, binlog.CompressedVarchar, binlog.CompressedBlob},
	bytesFamily:     {binlog.Varchar, binlog.Char, binlog.Blob, binlog.CompressedVarchar, binlog.CompressedBlob, binlog.Geometry, binlog.Vector},
	enumFamily:      {binlog.Enum},
	setFamily:       {binlog.Set},
	jsonFamily:      {binlog.JSON},
	uuidFamily:      {binlog.Char},
	inetFamily:      {binlog.Char},
}

func (c *storedColumn) fits(format binlog.Format) bool {
	return slices.Contains(formats[c.family], format)
}

func (c *storedColumn) appendStored(ctx context.Context, dst []byte, stored *binlog.Column, value []byte) (_ []byte, err error) {
	if stored.Format == binlog.CompressedVarchar || stored.Format == binlog.CompressedBlob {
		if value, err = binlog.Inflate(value); err != nil {
			return nil, err
		}
	}
	if len(value) < c.width {
		value = append(value[:len(value):len(value)], make([]byte, c.width-len(value))...)
	}
	switch c.family {
	case textFamily:
		return c.appendText(ctx, dst, value)
	case decimalFamily:
		return binlog.AppendDecimal(dst, value, stored.Precision, stored.Scale), nil
	case jsonFamily:
		return binlog.AppendJSON(dst, value)
	case enumFamily:
		return c.appendLabel(dst, int(binlog.LittleEndian(value)))
	case setFamily:
		return c.appendLabels(dst, binlog.LittleEndian(value))
	case uuidFamily, inetFamily:
		return c.appendAddress(dst, value)
	}
	return c.appendPlain(dst, value), nil
}

// appendPlain is for the families of which any bytes are a value.
func (c *storedColumn) appendPlain(dst, value []byte) []byte {
	switch c.family {
	case integerFamily:
		if c.unsigned {
			return strconv.AppendUint(dst, binlog.LittleEndian(value), 10)
		}
		return strconv.AppendInt(dst, binlog.Signed(value), 10)
	case floatFamily:
		return c.appendFloat(dst, float64(math.Float32frombits(uint32(binlog.LittleEndian(value)))))
	case doubleFamily:
		return c.appendFloat(dst, math.Float64frombits(binlog.LittleEndian(value)))
	case bitFamily:
		return strconv.AppendUint(dst, binlog.BigEndian(value), 10)
	case yearFamily:
		year := int64(value[0])
		if c.size(0) == 2 {
			year %= 100
		} else if year != 0 {
			year += 1900
		}
		return strconv.AppendInt(dst, year, 10)
	case dateFamily:
		return binlog.AppendDate(dst, value)
	case timeFamily:
		return c.finishTime(binlog.AppendTime(dst, value), len(dst))
	case datetimeFamily:
		return c.finishTime(binlog.AppendDatetime(dst, value), len(dst))
	case timestampFamily:
		return c.finishTime(binlog.AppendTimestamp(dst, value), len(dst))
	default:
		return appendBytes(dst, value)
	}
}

func (c *storedColumn) appendText(ctx context.Context, dst, value []byte) (_ []byte, err error) {
	start := len(dst)
	if c.converter == nil {
		dst = append(dst, value...)
	} else if dst, err = c.converter.appendUTF8(ctx, dst, value); err != nil {
		return nil, err
	}
	if c.name == "char" {
		dst = dst[:start+len(bytes.TrimRight(dst[start:], " "))]
	}
	return dst, nil
}

// appendLabel counts from 1. The server stores 0 for a value that it could not take.
func (c *storedColumn) appendLabel(dst []byte, n int) ([]byte, error) {
	if n == 0 {
		return dst, nil
	}
	if n < 0 || n > len(c.arguments) {
		return nil, errMisfit
	}
	// The catalog shows a question mark for any character past U+FFFF, so only a snapshot can tell what is there.
	label := c.arguments[n-1]
	if strings.Contains(label, "?") && slices.Contains([]string{"", "utf16", "utf16le", "utf32", "gb18030", "binary"}, c.charset) {
		return nil, errMisfit
	}
	return append(dst, label...), nil
}

func (c *storedColumn) appendLabels(dst []byte, members uint64) (_ []byte, err error) {
	start := len(dst)
	for n := 1; members != 0 && err == nil; n, members = n+1, members>>1 {
		if members&1 != 0 {
			if len(dst) > start {
				dst = append(dst, ',')
			}
			dst, err = c.appendLabel(dst, n)
		}
	}
	return dst, err
}

func (c *storedColumn) appendAddress(dst, value []byte) ([]byte, error) {
	if len(value) != c.width {
		return nil, errMisfit
	}
	if c.family == inetFamily {
		address, _ := netip.AddrFromSlice(value)
		return address.AppendTo(dst), nil
	}
	for _, size := range []int{4, 2, 2, 2} {
		dst, value = append(hex.AppendEncode(dst, value[:size]), '-'), value[size:]
	}
	return hex.AppendEncode(dst, value), nil
}
