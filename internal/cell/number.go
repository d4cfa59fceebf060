package cell

import (
	"bytes"
	"math"
	"math/bits"
	"strconv"

	"github.com/bulkhead/bulkhead/internal/catalog"
)

// number is a spelling taken apart. Its whole part may hold thousands separators.
type number struct {
	negative        bool
	whole, fraction []byte
	exponent        int
	sheetStyle      bool // the exponent starts with E+
}

// scanNumber takes a number apart, given its decimal mark.
func scanNumber(text []byte, mark byte) (n number, ok bool) {
	text, n.negative = cutSign(text)
	end, ok := scanWhole(text, mark)
	if !ok {
		return n, false
	}
	n.whole, text = text[:end], text[end:]
	if len(text) > 0 && text[0] == mark {
		end = 1 + countDigits(text[1:])
		n.fraction, text = text[1:end], text[end:]
	}
	if len(n.whole)+len(n.fraction) == 0 {
		return n, false
	}
	if len(text) == 0 {
		return n, true
	}
	if text[0]|0x20 != 'e' {
		return n, false
	}
	n.sheetStyle = bytes.HasPrefix(text, []byte("E+"))
	text, negative := cutSign(text[1:])
	if len(text) == 0 || countDigits(text) < len(text) {
		return n, false
	}
	for _, c := range text {
		n.exponent = min(n.exponent*10+int(c-'0'), 1e8)
	}
	if negative {
		n.exponent = -n.exponent
	}
	return n, true
}

func cutSign(text []byte) (rest []byte, negative bool) {
	switch {
	case len(text) == 0 || isDigit(text[0]):
		return text, false
	case text[0] == '-' || text[0] == '+':
		return text[1:], text[0] == '-'
	}
	return bytes.CutPrefix(text, []byte("\u2212"))
}

func countDigits(text []byte) int {
	for i, c := range text {
		if !isDigit(c) {
			return i
		}
	}
	return len(text)
}

// scanWhole finds the end of the whole part. Separators must all be alike, and
// part the digits in threes, or as in India (12,34,567).
func scanWhole(text []byte, mark byte) (end int, ok bool) {
	first := countDigits(text)
	separator := separatorAt(text[first:], mark)
	if separator == "" {
		return first, true
	}
	if first == 0 || first > 3 || text[0] == '0' {
		return 0, false
	}
	end = first
	var twos, threes, last int
	for separatorAt(text[end:], mark) == separator {
		end += len(separator)
		last = countDigits(text[end:])
		end += last
		switch last {
		case 2:
			twos++
		case 3:
			threes++
		default:
			return 0, false
		}
	}
	return end, last == 3 && (twos == 0 || threes == 1 && first < 3 && separator == ",")
}

var separators = [...]string{",", ".", " ", "'", "\u00a0", "\u202f", "\u2009", "\u2019"}

func separatorAt(text []byte, mark byte) string {
	if len(text) == 0 || text[0] == mark {
		return ""
	}
	for _, s := range separators {
		if text[0] == s[0] && len(text) >= len(s) && string(text[:len(s)]) == s {
			return s
		}
	}
	return ""
}

func numberEvidence(text []byte) (proves Reading, ambiguous bool) {
	_, point := scanNumber(text, '.')
	_, comma := scanNumber(text, ',')
	switch {
	case point && comma:
		return Unsettled, bytes.IndexByte(text, '.') >= 0 || bytes.IndexByte(text, ',') >= 0
	case point:
		return Point, false
	case comma:
		return Comma, false
	}
	return Unsettled, false
}

func readNumber(text []byte, reading Reading) (n number, why string) {
	mark, other, mismatch := byte('.'), byte(','), "is not a number when the decimal mark is a point"
	if reading == Comma {
		mark, other, mismatch = ',', '.', "is not a number when the decimal mark is a comma"
	}
	n, ok := scanNumber(text, mark)
	if ok {
		return n, ""
	}
	if _, ok := scanNumber(text, other); ok {
		return n, mismatch
	}
	return n, "is not a number"
}

// shift appends a decimal digit to an unsigned 128-bit value.
func (v Value) shift(digit byte) Value {
	high, low := bits.Mul64(v.Low, 10)
	low, carry := bits.Add64(low, uint64(digit), 0)
	return Value{Low: low, High: v.High*10 + high + carry}
}

func (v Value) negate() Value {
	low, borrow := bits.Sub64(0, v.Low, 0)
	return Value{Low: low, High: -v.High - borrow}
}

// significand returns the number's digits without the zeros at either end, how
// many they are, and the power of ten of the last. Past 38 digits only the counts hold.
func (n number) significand() (v Value, digits, power int) {
	zeros := 0
	for _, part := range [...][]byte{n.whole, n.fraction} {
		for _, c := range part {
			switch {
			case !isDigit(c), c == '0' && digits == 0:
			case c == '0':
				zeros++
			default:
				for digits += zeros + 1; zeros > 0; zeros-- {
					v = v.shift(0)
				}
				v = v.shift(c - '0')
			}
		}
	}
	return v, digits, zeros + n.exponent - len(n.fraction)
}

// shortened reports whether the number looks like 1.23457E+11, which is what a
// spreadsheet leaves of an identifier of twelve digits or more. Programming
// languages write e+11 or E11, and keep every digit.
func (n number) shortened() bool {
	return n.sheetStyle && n.exponent >= 11 && len(n.fraction) > 0 && len(n.fraction) < n.exponent
}

func parseExact(t catalog.Type, text []byte, reading Reading) (Value, string) {
	n, why := readNumber(text, reading)
	if why != "" {
		return Value{}, why
	}
	v, digits, power := n.significand()
	if digits == 0 {
		return Value{}, ""
	}
	precision, tooLarge := int(t.Precision), "has too many digits before the decimal mark"
	switch t.Kind {
	case catalog.Integer:
		precision, tooLarge = 10, "is out of range for an integer"
	case catalog.Bigint:
		precision, tooLarge = 19, "is out of range for a bigint"
	default:
		power += int(t.Scale)
	}
	switch {
	case power < 0 && t.Scale == 0:
		return Value{}, "is not a whole number"
	case power < 0:
		return Value{}, "has too many decimal places"
	case digits+power > precision:
		return Value{}, tooLarge
	case n.shortened():
		return Value{}, "may have lost digits to its exponent; write it out in full"
	}
	for range power {
		v = v.shift(0)
	}
	if n.negative {
		v = v.negate()
	}
	if t.Kind == catalog.Integer && v != signed(int64(int32(v.Low))) || t.Kind == catalog.Bigint && v != signed(int64(v.Low)) {
		return Value{}, tooLarge
	}
	return v, ""
}

func parseDouble(text []byte, reading Reading) (Value, string) {
	n, why := readNumber(text, reading)
	if why != "" {
		if f, ok := namedDouble(text); ok {
			return Value{Low: math.Float64bits(f)}, ""
		}
		return Value{}, why
	}
	var room [64]byte
	plain := room[:0]
	for _, c := range n.whole {
		if isDigit(c) {
			plain = append(plain, c)
		}
	}
	plain = append(append(plain, '.'), n.fraction...)
	if n.exponent != 0 {
		plain = strconv.AppendInt(append(plain, 'e'), int64(n.exponent), 10)
	}
	f, err := strconv.ParseFloat(view(plain), 64)
	if err != nil {
		return Value{}, "is too large for a double"
	}
	if f == 0 {
		if _, digits, _ := n.significand(); digits > 0 {
			return Value{}, "is too close to zero for a double"
		}
	}
	if n.negative {
		f = -f
	}
	return Value{Low: math.Float64bits(f)}, ""
}

func namedDouble(text []byte) (float64, bool) {
	text, negative := cutSign(text)
	switch {
	case isWord(text, "nan"):
		return math.NaN(), true
	case !isWord(text, "inf") && !isWord(text, "infinity"):
		return 0, false
	case negative:
		return math.Inf(-1), true
	}
	return math.Inf(1), true
}
