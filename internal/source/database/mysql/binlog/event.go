// Package binlog takes apart the events of MySQL's and MariaDB's binary logs.
//
// It works on bytes in place. The parser of go-mysql would allocate every value, hold
// a compressed transaction whole in memory, and spell JSON otherwise than the server does.
package binlog

import (
	"errors"
	"fmt"
	"hash/crc32"
)

// Type is a kind of event.
type Type uint8

// The types that a reader must tell apart. Those from 160 on are MariaDB's.
const (
	Query             Type = 2
	Stop              Type = 3
	Rotate            Type = 4
	FormatDescription Type = 15
	XID               Type = 16
	TableMapping      Type = 19
	GTID              Type = 33
	AnonymousGTID     Type = 34
	XAPrepare         Type = 38
	Payload           Type = 40
	TaggedGTID        Type = 42
	MariaGTID         Type = 162
	startEncryption   Type = 164 // the server blanks it as it sends it
	CompressedQuery   Type = 165
)

// asides change no rows: heartbeats, notes, lists of GTIDs, and the variables and files that a statement uses.
var asides = [256]bool{
	5: true, 9: true, 11: true, 13: true, 14: true, 17: true, 27: true, 28: true, 29: true,
	35: true, 36: true, 37: true, 41: true, 160: true, 161: true, 163: true, startEncryption: true,
}

const (
	headerSize   = 19
	checksumSize = 4

	artificialFlag = 0x20
	ignorableFlag  = 0x80
)

// Event is one event. Its Body points into the bytes that it was read from.
type Event struct {
	Type  Type
	Time  uint32
	Body  []byte
	size  uint32
	end   uint32
	flags uint16
}

func parseHeader(header []byte) Event {
	c := cursor{rest: header}
	e := Event{Time: uint32(c.int(4)), Type: Type(c.int(1))}
	c.take(4) // the server's id
	e.size, e.end, e.flags = uint32(c.int(4)), uint32(c.int(4)), uint16(c.int(2))
	return e
}

// FollowsStart reports whether a FormatDescription begins the first file since the server started.
func (e Event) FollowsStart() bool {
	const created = 2 + 50 // after the versions of the format and of the server
	return len(e.Body) >= created+4 && LittleEndian(e.Body[created:created+4]) != 0
}

// Parser reads the events of one stream, in order.
type Parser struct{ checksums bool }

// Parse reads an event, and tests its checksum.
func (p *Parser) Parse(data []byte) (Event, error) {
	e := parseHeader(data)
	if len(data) < headerSize || int(e.size) != len(data) {
		return e, ErrMalformed
	}
	e.Body = data[headerSize:]
	if e.Type != FormatDescription && !p.checksums {
		return e, nil
	}
	n := len(data) - checksumSize
	if n < headerSize {
		return e, ErrMalformed
	}
	e.Body = data[headerSize:n]
	if e.Type == FormatDescription {
		p.checksums = data[n-1] == 1
	} else if e.Type != startEncryption && crc32.ChecksumIEEE(data[:n]) != uint32(LittleEndian(data[n:])) {
		return e, errors.New("an event of the binlog does not match its checksum")
	}
	return e, nil
}

// IsAside reports whether an event changes no rows and ends no transaction.
func (e Event) IsAside() bool { return asides[e.Type] || e.flags&ignorableFlag != 0 }

// After gives the offset just after an event, given the one before it.
func (e Event) After(offset uint64) uint64 {
	switch {
	case e.flags&artificialFlag != 0, e.end == 0 && (e.Type == FormatDescription || e.IsAside()):
		return offset // sent out of its place
	case e.end == 0:
		return offset + uint64(e.size) // newer MariaDB leaves it out within a transaction
	default:
		return offset + uint64(e.end-uint32(offset)) // a header has only the low 32 bits
	}
}

// Rotation gives the file and the offset at which the stream goes on.
func (e Event) Rotation() (file string, offset uint64, err error) {
	c := cursor{rest: e.Body}
	offset = LittleEndian(c.take(8))
	return string(c.rest), offset, c.err()
}

// Statement gives a Query's or a CompressedQuery's text, and the database that it ran in.
func (e Event) Statement() (schema, text []byte, err error) {
	c := cursor{rest: e.Body}
	c.take(8) // the thread and the duration
	schemaSize := c.int(1)
	c.take(2) // the error
	c.take(c.int(2))
	schema = c.take(schemaSize)
	c.take(1)
	if e.Type == CompressedQuery {
		text, err = Inflate(c.rest)
		return schema, text, err
	}
	return schema, c.rest, c.err()
}

// Begins tells whether a MariaGTID stands for BEGIN, and whether for XA START.
func (e Event) Begins() (transaction, xa bool) {
	const flagsAt, standalone, preparedXA = 12, 1, 64
	c := cursor{rest: e.Body}
	c.take(flagsAt)
	flags := c.int(1)
	return flags&standalone == 0, flags&preparedXA != 0
}

// Prepared gives an XAPrepare's XAID, and whether it commits at once.
func (e Event) Prepared() (id string, onePhase bool, err error) {
	c := cursor{rest: e.Body}
	onePhase = c.int(1) != 0
	format, globalSize, branchSize := c.int(4), c.int(4), c.int(4)
	return XAID(format, c.take(globalSize), c.take(branchSize)), onePhase, c.err()
}

// XAID spells the id of an XA transaction as the binlog's XA COMMIT does.
func XAID(format int, global, branch []byte) string {
	return fmt.Sprintf("X'%x',X'%x',%d", global, branch, int32(format))
}
