package cell

import (
	"math"

	"github.com/bulkhead/bulkhead/internal/catalog"
)

// PlainFunc reads the plain spelling of a type, the one that Format gives, and
// nothing else. It is the fast path: what it declines is left to a Parser.
type PlainFunc func(text []byte) (Value, bool)

// Plain returns the fast path of a type of fixed size. Doubles, timestamptz
// values and fractions of a second have no plain spelling.
func Plain(t catalog.Type) PlainFunc {
	switch t.Kind {
	case catalog.Boolean:
		return plainBoolean
	case catalog.Integer:
		return plainInteger
	case catalog.Bigint:
		return plainBigint
	case catalog.Decimal:
		return plainDecimal(int(t.Precision), int(t.Scale))
	case catalog.Date:
		return plainDate
	case catalog.Time:
		return plainTime
	case catalog.Timestamp:
		return plainTimestamp
	case catalog.UUID:
		return plainUUID
	default:
		return func([]byte) (Value, bool) { return Value{}, false }
	}
}

func plainBoolean(text []byte) (Value, bool) {
	if string(text) == "true" {
		return Value{Low: 1}, true
	}
	return Value{}, string(text) == "false"
}

func plainInteger(text []byte) (Value, bool) {
	v, ok := plainBigint(text)
	return v, ok && int64(v.Low) == int64(int32(v.Low))
}

func plainBigint(text []byte) (Value, bool) {
	negative := len(text) > 0 && text[0] == '-'
	if negative {
		text = text[1:]
	}
	if len(text) == 0 || len(text) > 19 || text[0] == '0' && (negative || len(text) > 1) {
		return Value{}, false
	}
	var n uint64
	for _, c := range text {
		if !isDigit(c) {
			return Value{}, false
		}
		n = n*10 + uint64(c-'0')
	}
	if negative {
		return signed(-int64(n)), n <= 1<<63
	}
	return Value{Low: n}, n <= math.MaxInt64
}

func plainDecimal(precision, scale int) PlainFunc {
	return func(text []byte) (Value, bool) {
		negative := len(text) > 0 && text[0] == '-'
		if negative {
			text = text[1:]
		}
		whole := len(text)
		if scale > 0 {
			whole -= scale + 1
		}
		if whole < 1 || scale > 0 && text[whole] != '.' ||
			text[0] == '0' && whole > 1 || text[0] != '0' && whole > precision-scale {
			return Value{}, false
		}
		var v Value
		for i, c := range text {
			switch {
			case i == whole:
			case !isDigit(c):
				return Value{}, false
			case i < 19:
				v.Low = v.Low*10 + uint64(c-'0')
			default:
				v = v.shift(c - '0')
			}
		}
		if negative {
			return v.negate(), v != Value{}
		}
		return v, true
	}
}

// twoDigits returns the number that two digits spell, or else one too large for any field.
func twoDigits(a, b byte) int {
	if !isDigit(a) || !isDigit(b) {
		return 1 << 20
	}
	return int(a-'0')*10 + int(b-'0')
}

func plainDate(text []byte) (Value, bool) {
	if len(text) != 10 || text[4] != '-' || text[7] != '-' {
		return Value{}, false
	}
	year := twoDigits(text[0], text[1])*100 + twoDigits(text[2], text[3])
	month, day := twoDigits(text[5], text[6]), twoDigits(text[8], text[9])
	if !isDate(year, month, day) {
		return Value{}, false
	}
	return signed(daysSinceEpoch(year, month, day)), true
}

func plainTime(text []byte) (Value, bool) {
	if len(text) != 8 || text[2] != ':' || text[5] != ':' {
		return Value{}, false
	}
	hour, minute, second := twoDigits(text[0], text[1]), twoDigits(text[3], text[4]), twoDigits(text[6], text[7])
	return Value{Low: uint64((hour*60+minute)*60+second) * microsPerSecond}, hour < 24 && minute < 60 && second < 60
}

func plainTimestamp(text []byte) (Value, bool) {
	if len(text) != 19 || text[10] != ' ' {
		return Value{}, false
	}
	date, isDate := plainDate(text[:10])
	clock, isTime := plainTime(text[11:])
	return signed(int64(date.Low)*microsPerDay + int64(clock.Low)), isDate && isTime
}

func plainUUID(text []byte) (Value, bool) {
	if len(text) != 36 {
		return Value{}, false
	}
	for _, c := range text {
		if c >= 'A' && c <= 'F' {
			return Value{}, false
		}
	}
	v, why := parseUUID(text)
	return v, why == ""
}
