package binlog

import (
	"bytes"
	"time"
)

// A decimal is stored in groups of nine digits, counted from the point.
const groupDigits = 9

var groupSizes = [groupDigits + 1]int{0, 1, 1, 2, 2, 3, 3, 4, 4, 4}

// decimalSize is 0 if there is no such decimal.
func decimalSize(precision, scale int) int {
	if scale > precision {
		return 0
	}
	size := func(digits int) int { return digits/groupDigits*4 + groupSizes[digits%groupDigits] }
	return size(precision-scale) + size(scale)
}

// AppendDecimal spells a stored Decimal, with all the digits of its scale.
func AppendDecimal(dst, stored []byte, precision, scale int) []byte {
	var invert byte
	if stored[0]&0x80 == 0 {
		dst, invert = append(dst, '-'), 0xff
	}
	sign := byte(0x80)
	group := func(digits int) {
		n := 0
		for _, c := range stored[:groupSizes[digits]] {
			n, sign = n<<8|int(c^invert^sign), 0
		}
		dst, stored = appendPadded(dst, n, digits), stored[groupSizes[digits]:]
	}
	start, whole := len(dst), precision-scale
	group(whole % groupDigits)
	for range whole / groupDigits {
		group(groupDigits)
	}
	if dst = append(dst[:start], bytes.TrimLeft(dst[start:], "0")...); len(dst) == start {
		dst = append(dst, '0')
	}
	if scale > 0 {
		dst = append(dst, '.')
	}
	for ; scale > 0; scale -= groupDigits {
		group(min(scale, groupDigits))
	}
	return dst
}

// appendPadded writes exactly so many digits.
func appendPadded(dst []byte, n, digits int) []byte {
	dst = append(dst, "000000000"[:digits]...)
	for i := len(dst) - 1; i >= len(dst)-digits; i-- {
		dst[i], n = byte('0'+n%10), n/10
	}
	return dst
}

func appendDay(dst []byte, year, month, day int) []byte {
	dst = append(appendPadded(dst, year, 4), '-')
	dst = append(appendPadded(dst, month, 2), '-')
	return appendPadded(dst, day, 2)
}

func appendClock(dst []byte, hour, minute, second, micros int) []byte {
	if hour >= 100 {
		dst = appendPadded(dst, hour/100, 1)
	}
	dst = append(appendPadded(dst, hour, 2), ':')
	dst = append(appendPadded(dst, minute, 2), ':')
	dst = append(appendPadded(dst, second, 2), '.')
	return appendPadded(dst, micros, 6)
}

// appendPackedDay and appendPackedClock read the bit fields that DATETIME, TIME and JSON share.
func appendPackedDay(dst []byte, packed int) []byte {
	months := packed >> 22
	return appendDay(dst, months/13, months%13, packed>>17&31)
}

func appendPackedClock(dst []byte, packed, micros int) []byte {
	return appendClock(dst, packed>>12, packed>>6&63, packed&63, micros)
}

func appendPackedDatetime(dst []byte, packed, micros int) []byte {
	return appendPackedClock(append(appendPackedDay(dst, packed), ' '), packed&(1<<17-1), micros)
}

// microsPerUnit is indexed by the size of a fraction.
var microsPerUnit = [...]int{0, 10_000, 100, 1}

func fraction(stored []byte) int { return int(BigEndian(stored)) * microsPerUnit[min(len(stored), 3)] }

// AppendDate spells a stored Date.
func AppendDate(dst, stored []byte) []byte {
	n := int(LittleEndian(stored))
	return appendDay(dst, n>>9, n>>5&15, n&31)
}

// AppendDatetime spells a stored Datetime, with six digits after the point.
func AppendDatetime(dst, stored []byte) []byte {
	return appendPackedDatetime(dst, int(BigEndian(stored[:5])&^(1<<39)), fraction(stored[5:]))
}

// AppendTimestamp spells a stored Timestamp in UTC, with six digits after the point.
func AppendTimestamp(dst, stored []byte) []byte {
	seconds, micros := BigEndian(stored[:4]), fraction(stored[4:])
	if seconds == 0 && micros == 0 {
		return appendPackedDatetime(dst, 0, 0)
	}
	t := time.Unix(int64(seconds), 0).UTC()
	year, month, day := t.Date()
	hour, minute, second := t.Clock()
	return appendClock(append(appendDay(dst, year, int(month), day), ' '), hour, minute, second, micros)
}

// AppendTime spells a stored Time, with six digits after the point.
// With its fraction it is one number, biased so that it sorts as bytes.
func AppendTime(dst, stored []byte) []byte {
	stored = stored[:min(len(stored), 6)]
	n := int(BigEndian(stored)) - 1<<(8*len(stored)-1)
	if n < 0 {
		dst, n = append(dst, '-'), -n
	}
	size := len(stored) - 3
	return appendPackedClock(dst, n>>(8*size), n&(1<<(8*size)-1)*microsPerUnit[size])
}
