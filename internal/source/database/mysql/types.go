package mysql

import (
	"slices"
	"strconv"
	"strings"

	"github.com/bulkhead/bulkhead/internal/catalog"
)

// family groups the types whose values are spelled alike.
type family uint8

const (
	unknownFamily family = iota
	integerFamily
	decimalFamily
	floatFamily
	doubleFamily
	bitFamily
	yearFamily
	dateFamily
	timeFamily
	datetimeFamily
	timestampFamily
	textFamily
	bytesFamily
	enumFamily
	setFamily
	jsonFamily
	uuidFamily
	inetFamily
)

var families = [...][]string{
	integerFamily:   {"tinyint", "smallint", "mediumint", "int", "bigint"},
	decimalFamily:   {"decimal"},
	floatFamily:     {"float"},
	doubleFamily:    {"double"},
	bitFamily:       {"bit"},
	yearFamily:      {"year"},
	dateFamily:      {"date"},
	timeFamily:      {"time"},
	datetimeFamily:  {"datetime"},
	timestampFamily: {"timestamp"},
	textFamily:      {"char", "varchar", "tinytext", "text", "mediumtext", "longtext"},
	bytesFamily: {
		"binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob", "vector", "geometry", "point", "linestring",
		"polygon", "multipoint", "multilinestring", "multipolygon", "geometrycollection", "geomcollection",
	},
	enumFamily: {"enum"},
	setFamily:  {"set"},
	jsonFamily: {"json"},
	uuidFamily: {"uuid"},
	inetFamily: {"inet4", "inet6"},
}

// columnType is a column's Native, taken apart.
type columnType struct {
	name               string
	family             family
	arguments          []string // sizes, or the labels of an ENUM or a SET
	unsigned, zerofill bool
	charset            string // empty for utf8mb4
}

// nativeOf adds the character set, so that a Column says all that is needed to read its values.
func nativeOf(columnType, charset string) string {
	if charset == "" || charset == "utf8mb4" {
		return columnType
	}
	return columnType + " character set " + charset
}

func parseType(native string) columnType {
	ts := tokenize(native)
	t := columnType{name: strings.ToLower(ts.at(0).text)}
	t.family = family(max(0, slices.IndexFunc(families[:], func(names []string) bool { return slices.Contains(names, t.name) })))
	i := 1
	if ts.at(i).is("(") {
		t.arguments, i = ts.list(i)
	}
	for ; i < len(ts); i++ {
		t.unsigned = t.unsigned || ts[i].is("unsigned")
		t.zerofill = t.zerofill || ts[i].is("zerofill")
		if ts[i:].startWith("character", "set") {
			t.charset = ts.at(i + 2).text
		}
	}
	return t
}

// size gives a numeric argument, or 0.
func (t *columnType) size(i int) int {
	if i >= len(t.arguments) {
		return 0
	}
	n, _ := strconv.Atoi(t.arguments[i])
	return n
}

var kinds = map[family]catalog.Kind{
	integerFamily: catalog.Integer, yearFamily: catalog.Integer, bitFamily: catalog.Bigint,
	floatFamily: catalog.Double, doubleFamily: catalog.Double,
	dateFamily: catalog.Date, timeFamily: catalog.Time, datetimeFamily: catalog.Timestamp, timestampFamily: catalog.TimestampTZ,
	bytesFamily: catalog.Blob, jsonFamily: catalog.JSON, uuidFamily: catalog.UUID,
}

// best gives the type that holds the values best. TINYINT(1) is an integer, since it can hold 2.
func (t *columnType) best() catalog.Type {
	switch {
	case t.name == "bigint" && t.unsigned, t.family == bitFamily && t.size(0) == 64:
		return catalog.Type{Kind: catalog.Decimal, Precision: 20}
	case t.name == "bigint", t.name == "int" && t.unsigned:
		return catalog.Type{Kind: catalog.Bigint}
	case t.family == bitFamily && t.size(0) == 1:
		return catalog.Type{Kind: catalog.Boolean}
	case t.family == decimalFamily && t.size(0) <= catalog.MaxPrecision:
		return catalog.Type{Kind: catalog.Decimal, Precision: uint8(t.size(0)), Scale: uint8(t.size(1))}
	}
	return catalog.Type{Kind: kinds[t.family]}
}
