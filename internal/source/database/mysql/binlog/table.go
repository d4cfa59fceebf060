package binlog

// Format is how a column's values are stored.
type Format uint8

// The formats, by the server's numbers for them.
const (
	Tiny              Format = 1
	Short             Format = 2
	Long              Format = 3
	Float             Format = 4
	Double            Format = 5
	OldTimestamp      Format = 7
	LongLong          Format = 8
	Int24             Format = 9
	Date              Format = 10
	OldTime           Format = 11
	OldDatetime       Format = 12
	Year              Format = 13
	Varchar           Format = 15
	Bit               Format = 16
	Timestamp         Format = 17
	Datetime          Format = 18
	Time              Format = 19
	typedArray        Format = 20
	CompressedBlob    Format = 140
	CompressedVarchar Format = 141
	Vector            Format = 242
	JSON              Format = 245
	Decimal           Format = 246
	Enum              Format = 247
	Set               Format = 248
	Blob              Format = 252
	Char              Format = 254
	Geometry          Format = 255
)

var fixedSizes = [256]int{Tiny: 1, Short: 2, Int24: 3, Long: 4, LongLong: 8, Date: 3, Year: 1}

// Column is a column as the binlog describes it, which is without its name, sign or character set.
type Column struct {
	Format           Format
	Precision, Scale int // of a Decimal
	size             int // of a value, if it is fixed
	prefix           int // otherwise, the size of its length
}

// TableMap says which table the next rows belong to.
type TableMap struct {
	Schema, Name string
	Columns      []Column // nil if the size of some value cannot be told
}

const tableIDSize = 6

// TableID gives the number by which a TableMapping and its rows name their table.
func (e Event) TableID() uint64 { return LittleEndian(e.Body[:min(tableIDSize, len(e.Body))]) }

// TableMap reads a TableMapping.
func (e Event) TableMap() (TableMap, error) {
	c := cursor{rest: e.Body}
	c.take(tableIDSize + 2)
	var m TableMap
	for _, name := range []*string{&m.Schema, &m.Name} {
		*name = string(c.take(c.int(1)))
		c.take(1)
	}
	formats := c.take(c.packed())
	details := cursor{rest: c.take(c.packed())}
	for _, format := range formats {
		column := parseColumn(Format(format), &details)
		if column.size == 0 && column.prefix == 0 || details.short {
			m.Columns = nil
			break
		}
		m.Columns = append(m.Columns, column)
	}
	return m, c.err()
}

func parseColumn(format Format, details *cursor) Column {
	column := Column{Format: format, size: fixedSizes[format]}
	switch format {
	case Float, Double:
		column.size = details.int(1)
	case Time:
		column.size = 3 + (details.int(1)+1)/2
	case Timestamp:
		column.size = 4 + (details.int(1)+1)/2
	case Datetime:
		column.size = 5 + (details.int(1)+1)/2
	case Bit:
		column.size = (details.int(1)+7)/8 + details.int(1)
	case Decimal:
		column.Precision, column.Scale = details.int(1), details.int(1)
		column.size = decimalSize(column.Precision, column.Scale)
	case Blob, CompressedBlob, Geometry, JSON, Vector:
		column.prefix = details.int(1)
	case Varchar, CompressedVarchar:
		column.prefix = prefixFor(details.int(2))
	case Char:
		// ENUM and SET hide here. So do two high bits of a CHAR's length, inverted.
		actual, length := details.int(1), details.int(1)
		if column.Format = Format(actual | 0x30); column.Format == Char {
			column.prefix = prefixFor(length | (^actual&0x30)<<4)
		} else {
			column.size = length
		}
	case typedArray: // the hidden column of an index on a JSON array
		if element := Format(details.int(1)); element == Varchar {
			details.take(3)
		} else {
			parseColumn(element, details)
		}
		column.prefix = 4
	}
	return column
}

func prefixFor(longest int) int {
	if longest > 0xff {
		return 2
	}
	return 1
}
