package postgres

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/jackc/pglogrepl"

	"github.com/bulkhead/bulkhead/internal/source/database"
)

// rowMessage is an insert, update or delete. It is decoded here, in place, as pglogrepl allocates for every cell.
type rowMessage struct {
	relation       uint32
	old, new       []database.Value
	hasOld, hasNew bool
}

var errMalformed = errors.New("the log has a malformed row")

func (m *rowMessage) decode(body []byte) (err error) {
	if len(body) < 4 {
		return errMalformed
	}
	m.relation, m.hasOld, m.hasNew = binary.BigEndian.Uint32(body), false, false
	for body = body[4:]; len(body) > 0 && err == nil; {
		switch body[0] {
		case 'K', 'O': // the old key, or the whole old row
			m.hasOld = true
			m.old, body, err = decodeTuple(m.old[:0], body[1:])
		case 'N':
			m.hasNew = true
			m.new, body, err = decodeTuple(m.new[:0], body[1:])
		default:
			err = errMalformed
		}
	}
	return err
}

func decodeTuple(values []database.Value, data []byte) (_ []database.Value, rest []byte, _ error) {
	if len(data) < 2 {
		return nil, nil, errMalformed
	}
	count, data := binary.BigEndian.Uint16(data), data[2:]
	for range count {
		if len(data) == 0 {
			return nil, nil, errMalformed
		}
		kind := data[0]
		switch data = data[1:]; {
		case kind == pglogrepl.TupleDataTypeNull:
			values = append(values, database.Value{Null: true})
		case kind == pglogrepl.TupleDataTypeToast:
			values = append(values, database.Value{Absent: true})
		case kind == pglogrepl.TupleDataTypeText && len(data) >= 4 && int(binary.BigEndian.Uint32(data)) <= len(data)-4:
			end := 4 + int(binary.BigEndian.Uint32(data))
			values, data = append(values, database.Value{Text: data[4:end:end]}), data[end:]
		default:
			return nil, nil, errMalformed
		}
	}
	return values, data, nil
}

// route leads from the rows of a leaf to those of a table. A partition may have its columns in another order.
type route struct {
	table    *database.Table
	columns  []attribute // nil if the table was altered
	inherits bool        // the leaf may have further columns of its own

	fits     bool
	width    int
	cells    []cell // one for each of the table's columns
	old, new []database.Value
}

// cell says where the log has a column.
type cell struct {
	index int  // negative if it is left out
	inOld bool // other columns of an old row are sent as null
}

// learn takes the layout of the rows that follow, which is the one that the leaf had when they were written.
func (r *route) learn(message *pglogrepl.RelationMessage) {
	r.fits, r.width, r.cells = r.columns != nil, len(message.Columns), r.cells[:0]
	matched := 0
	for i, a := range r.columns {
		index := slices.IndexFunc(message.Columns, func(c *pglogrepl.RelationMessageColumn) bool { return c.Name == a.Name })
		if index < 0 {
			r.fits = r.fits && r.table.Columns[i].Unlogged
			r.cells = append(r.cells, cell{index: index})
			continue
		}
		matched++
		logged := message.Columns[index]
		inOld := logged.Flags&1 != 0
		identifies := len(r.table.Identity) == 0 || slices.Contains(r.table.Identity, a.Name)
		r.fits = r.fits && logged.DataType == a.Type && logged.TypeModifier == a.Modifier && (inOld || !identifies)
		r.cells = append(r.cells, cell{index, inOld})
	}
	r.fits = r.fits && (matched == r.width || r.inherits)
	r.old, r.new = make([]database.Value, len(r.cells)), make([]database.Value, len(r.cells))
}

// fill gives a change its table and its values. It reports false if the row does not fit the table.
func (r *route) fill(change *database.Change, row *rowMessage) bool {
	if !r.fits || row.hasOld && len(row.old) != r.width || row.hasNew && len(row.new) != r.width {
		return false
	}
	change.Table, change.Old, change.New = r.table, nil, nil
	if row.hasOld {
		change.Old = r.old
		for i, c := range r.cells {
			if r.old[i] = (database.Value{Absent: true}); c.inOld {
				r.old[i] = row.old[c.index]
			}
		}
	}
	if row.hasNew {
		change.New = r.new
		for i, c := range r.cells {
			if r.new[i] = (database.Value{Absent: true}); c.index >= 0 {
				r.new[i] = row.new[c.index]
			}
			// A large value that did not change is left out of the new row, but may be in the old.
			if r.new[i].Absent && row.hasOld {
				r.new[i] = r.old[i]
			}
		}
	}
	return true
}
