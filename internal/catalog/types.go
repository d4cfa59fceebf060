package catalog

import "fmt"

// Kind is a column type without its parameters.
type Kind uint8

// The kinds of column.
const (
	Text Kind = iota
	Boolean
	Integer
	Bigint
	Double
	Decimal
	Date
	Time
	Timestamp
	TimestampTZ
	UUID
	JSON
	Blob
)

// KindNames spells each Kind, as the configuration and DuckDB both do.
var KindNames = [...]string{
	"text", "boolean", "integer", "bigint", "double", "decimal",
	"date", "time", "timestamp", "timestamptz", "uuid", "json", "blob",
}

// MaxPrecision is the most digits that a decimal can have.
const MaxPrecision = 38

// Type is a column's type.
type Type struct {
	Kind             Kind
	Precision, Scale uint8 // of a Decimal
}

func (t Type) String() string {
	if t.Kind == Decimal {
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	}
	return KindNames[t.Kind]
}

// IsBytes reports whether values have no fixed size.
func (t Type) IsBytes() bool { return t.Kind == Text || t.Kind == JSON || t.Kind == Blob }

// IsWide reports whether values take 128 bits.
func (t Type) IsWide() bool { return t.Kind == UUID || t.Kind == Decimal && t.Precision > 18 }
