package binlog

import "errors"

// ErrMalformed says that bytes do not have the form that the binlog gives them.
var ErrMalformed = errors.New("an event of the binlog is malformed")

// cursor reads fields in turn. Past the end it gives zeros, and err then says so.
type cursor struct {
	rest  []byte
	short bool
}

func (c *cursor) err() error {
	if c.short {
		return ErrMalformed
	}
	return nil
}

func (c *cursor) take(n int) []byte {
	if n < 0 || n > len(c.rest) {
		c.rest, c.short = nil, true
		return nil
	}
	field := c.rest[:n:n]
	c.rest = c.rest[n:]
	return field
}

func (c *cursor) int(size int) int { return int(LittleEndian(c.take(size))) }

// packed reads an integer whose first byte tells its size.
func (c *cursor) packed() int {
	switch first := c.int(1); first {
	case 0xfc:
		return c.int(2)
	case 0xfd:
		return c.int(3)
	case 0xfe:
		return c.int(8)
	default:
		return first
	}
}

// LittleEndian reads an unsigned integer of up to 8 bytes.
func LittleEndian(b []byte) (n uint64) {
	for i := len(b) - 1; i >= 0; i-- {
		n = n<<8 | uint64(b[i])
	}
	return n
}

// BigEndian reads an unsigned integer of up to 8 bytes.
func BigEndian(b []byte) (n uint64) {
	for _, c := range b {
		n = n<<8 | uint64(c)
	}
	return n
}

// Signed reads a little-endian integer of 1 to 8 bytes.
func Signed(b []byte) int64 {
	spare := 64 - 8*len(b)
	return int64(LittleEndian(b)) << spare >> spare
}
