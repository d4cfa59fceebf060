package binlog

// Action is what an event did to its rows.
type Action uint8

// The actions. An event of another kind has none.
const (
	Insert Action = iota + 1
	Update
	Delete
)

// layout is how a type of event holds its rows.
type layout struct {
	action                       Action
	extra, compressed, jsonDiffs bool
}

var layouts = [256]layout{
	23: {action: Insert}, 24: {action: Update}, 25: {action: Delete},
	30: {Insert, true, false, false}, 31: {Update, true, false, false}, 32: {Delete, true, false, false},
	39:  {Update, true, false, true},
	166: {Insert, false, true, false}, 167: {Update, false, true, false}, 168: {Delete, false, true, false},
	169: {Insert, true, true, false}, 170: {Update, true, true, false}, 171: {Delete, true, true, false},
}

// Action is 0 for an event that has no rows.
func (e Event) Action() Action { return layouts[e.Type].action }

// Rows reads the rows of an event.
type Rows struct {
	// HidesCascades is set unless foreign keys were off, or the server logs what they do.
	HidesCascades bool

	columns   []Column
	present   [2][]byte // bits for the columns in a row's first image, and in an update's second
	jsonDiffs bool
	images    int
	data      cursor
}

// Rows begins to read an event that has an Action.
func (e Event) Rows(columns []Column) (Rows, error) {
	const noForeignKeyChecks, loggedCascades = 0x02, 0x10
	layout := layouts[e.Type]
	c := cursor{rest: e.Body}
	c.take(tableIDSize)
	r := Rows{HidesCascades: c.int(2)&(noForeignKeyChecks|loggedCascades) == 0, jsonDiffs: layout.jsonDiffs}
	if layout.extra {
		c.take(c.int(2) - 2)
	}
	count := c.packed()
	r.present[0] = c.take((count + 7) / 8)
	if r.present[1] = r.present[0]; layout.action == Update {
		r.present[1] = c.take((count + 7) / 8)
	}
	if c.short || count < 0 {
		return r, ErrMalformed
	}
	if count <= len(columns) {
		r.columns = columns[:count]
	}
	var err error
	if layout.compressed {
		c.rest, err = Inflate(c.rest)
	}
	r.data = c
	return r, err
}

func bit(bits []byte, i int) bool { return bits[i/8]>>(i%8)&1 != 0 }

// Whole reports whether the rows can be read, and each has the whole values of its first n columns.
func (r *Rows) Whole(n int) bool {
	if r.jsonDiffs || n > len(r.columns) || n == 0 {
		return false
	}
	for i := range n {
		if !bit(r.present[0], i) || !bit(r.present[1], i) {
			return false
		}
	}
	return true
}

// More reports whether an image is left. An update has two for each row: the old, then the new.
func (r *Rows) More() bool { return len(r.data.rest) > 0 }

// Next appends the stored bytes of each column of the next image, or nil for null. The rows must be Whole.
func (r *Rows) Next(cells [][]byte) ([][]byte, error) {
	present := r.present[r.images%2]
	r.images++
	count := 0
	for i := range r.columns {
		if bit(present, i) {
			count++
		}
	}
	nulls := r.data.take((count + 7) / 8)
	for i, n := 0, 0; i < len(r.columns) && !r.data.short; i++ {
		var cell []byte
		if column := &r.columns[i]; bit(present, i) {
			if !bit(nulls, n) {
				cell = r.data.take(column.size + r.data.int(column.prefix))
			}
			n++
		}
		cells = append(cells, cell)
	}
	return cells, r.data.err()
}
