package binlog

import (
	"encoding/binary"
	"hash/crc32"
	"testing"
)

func frame(kind Type, end uint32, body []byte) []byte {
	data := append(make([]byte, 4), byte(kind), 1, 0, 0, 0)
	data = binary.LittleEndian.AppendUint32(data, uint32(headerSize+len(body)+checksumSize))
	data = append(binary.LittleEndian.AppendUint32(data, end), 0, 0)
	data = append(data, body...)
	return binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
}

func TestDamageIsNoticed(t *testing.T) {
	var p Parser
	if _, err := p.Parse(frame(FormatDescription, 0, []byte{1})); err != nil {
		t.Fatal(err)
	}
	data := frame(XID, 100, make([]byte, 8))
	if e, err := p.Parse(data); err != nil || len(e.Body) != 8 {
		t.Fatalf("a sound event gave %v, %v", e, err)
	}
	for i := range data {
		if _, err := p.Parse(data[:i]); err == nil {
			t.Errorf("the first %d bytes passed", i)
		}
		for bit := range 8 {
			data[i] ^= 1 << bit
			if _, err := p.Parse(data); err == nil {
				t.Errorf("a change to bit %d of byte %d passed", bit, i)
			}
			data[i] ^= 1 << bit
		}
	}
}

func TestOffsets(t *testing.T) {
	for name, test := range map[string]struct {
		event         Event
		before, after uint64
	}{
		"after events that were not sent": {Event{Type: XID, size: 31, end: 500}, 100, 500},
		"past 4 GiB":                      {Event{Type: XID, size: 31, end: 21}, 1<<32 - 10, 1<<32 + 21},
		"with no end in the header":       {Event{Type: TableMapping, size: 50}, 100, 150},
		"a description out of place":      {Event{Type: FormatDescription, size: 120}, 900, 900},
	} {
		if got := test.event.After(test.before); got != test.after {
			t.Errorf("%s: got %d, want %d", name, got, test.after)
		}
	}
}

// FuzzRows requires that no bytes make the readers panic, or give a row of the wrong width.
func FuzzRows(f *testing.F) {
	table := []byte("\x01\x00\x00\x00\x00\x00\x00\x00\x01d\x00\x01t\x00\x03\xf6\x13\xf5\x04\x04\x02\x02\x01")
	rows := []byte("\x01\x00\x00\x00\x00\x00\x00\x00\x03\x07\x00\x81\x02\x80\x00\x00\x01\x08\x02\x01\x00\x07\x00\x05\x01\x00")
	f.Add(table, rows, byte(23))
	f.Add(table, rows, byte(170))
	f.Fuzz(func(t *testing.T, table, body []byte, kind byte) {
		e := Event{Type: Type(kind), Body: body}
		_, _, _ = e.Statement()
		_, _, _ = e.Prepared()
		_ = new(Unpacker).Each(e, func(Event) error { return nil })
		m, _ := Event{Body: table}.TableMap()
		r, err := e.Rows(m.Columns)
		for err == nil && r.Whole(len(m.Columns)) && r.More() {
			var cells [][]byte
			if cells, err = r.Next(nil); err != nil {
				return
			}
			if len(cells) != len(m.Columns) {
				t.Fatalf("%d cells for %d columns", len(cells), len(m.Columns))
			}
			for i, cell := range cells {
				if cell != nil {
					spell(m.Columns[i], cell)
				}
			}
		}
	})
}

func spell(column Column, cell []byte) {
	switch column.Format {
	case Decimal:
		AppendDecimal(nil, cell, column.Precision, column.Scale)
	case Time:
		AppendTime(nil, cell)
	case Datetime:
		AppendDatetime(nil, cell)
	case Timestamp:
		AppendTimestamp(nil, cell)
	case JSON:
		_, _ = AppendJSON(nil, cell)
	}
}
