package duckdb

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	driver "github.com/duckdb/duckdb-go/v2"
)

// value writes a cell that the driver has read in the shape's carrier type.
func (s *shape) value(cell any) Value {
	switch cell := cell.(type) {
	case string:
		return s.leaf(cell)
	case time.Time:
		return Value{Text, instant(cell)}
	case []any:
		out := []byte{'['}
		for i, element := range cell {
			if i > 0 {
				out = append(out, ',')
			}
			out = s.children[0].value(element).AppendJSON(out)
		}
		return Value{JSON, string(append(out, ']'))}
	case map[string]any:
		out := []byte{'{'}
		for i, name := range s.names {
			out = appendMember(out, name, s.children[i].value(cell[name]))
		}
		return Value{JSON, string(append(out, '}'))}
	case driver.OrderedMap:
		out, values := []byte{'{'}, cell.Values()
		for i, key := range cell.Keys() {
			out = appendMember(out, s.children[0].value(key).Text, s.children[1].value(values[i]))
		}
		return Value{JSON, string(append(out, '}'))}
	}
	return Value{}
}

func appendMember(object []byte, name string, value Value) []byte {
	if len(object) > 1 {
		object = append(object, ',')
	}
	return value.AppendJSON(append(Value{Text, name}.AppendJSON(object), ':'))
}

// leaf turns the engine's spelling of a value into the standard one.
func (s *shape) leaf(text string) Value {
	switch s.form {
	case formNumber:
		return number(text)
	case formCalendar:
		return Value{Text, calendar(text)}
	case formZonedTime:
		if len(text)-strings.LastIndexAny(text, "+-") == len("+01") {
			text += ":00"
		}
		return Value{Text, text}
	default:
		return Value{s.kind(), text}
	}
}

func number(text string) Value {
	switch text {
	case "nan", "-nan":
		return Value{Text, "NaN"}
	case "inf":
		return Value{Text, "Infinity"}
	case "-inf":
		return Value{Text, "-Infinity"}
	}
	// A decimal that is all scale comes without its leading zero.
	if strings.HasPrefix(text, ".") || strings.HasPrefix(text, "-.") {
		text = strings.Replace(text, ".", "0.", 1)
	}
	return Value{Number, text}
}

func calendar(text string) string {
	if date, clock, before := strings.Cut(text, " (BC)"); before {
		// ISO 8601 has a year zero, which is 1 BC.
		digits, rest, _ := strings.Cut(date, "-")
		year, _ := strconv.Atoi(digits)
		text = fmt.Sprintf("%04d-%s%s", year-1, rest, clock)
		if year > 1 {
			text = "-" + text
		}
	}
	return strings.Replace(text, " ", "T", 1)
}

func instant(t time.Time) string {
	switch t.UnixMicro() {
	case math.MaxInt64:
		return "infinity"
	case -math.MaxInt64:
		return "-infinity"
	}
	return t.UTC().Format(time.RFC3339Nano)
}

// AppendJSON appends the value as JSON, on one line and with every digit.
func (v Value) AppendJSON(out []byte) []byte {
	switch v.Kind {
	case Null:
		return append(out, "null"...)
	case Number, Boolean:
		return append(out, v.Text...)
	case JSON:
		// The engine takes a little more than JSON, such as NaN. That becomes a string.
		if buffer := bytes.NewBuffer(out); json.Compact(buffer, []byte(v.Text)) == nil {
			return buffer.Bytes()
		}
	case Text:
	}
	buffer := bytes.NewBuffer(out)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v.Text) // a string always encodes
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n"))
}
