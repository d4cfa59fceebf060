package mysql

import (
	"fmt"
	"strconv"
	"strings"
)

// place is a binlog file's number and an offset in it. Places compare as numbers.
type place uint64

const (
	offsetBits = 40
	firstEvent = 4 // the offset of a file's first event
)

func (p place) offset() uint64          { return uint64(p) & (1<<offsetBits - 1) }
func (p place) at(offset uint64) place  { return p - place(p.offset()) + place(offset) }
func (p place) sameFile(q place) bool   { return p>>offsetBits == q>>offsetBits }
func (p place) file(stem string) string { return fmt.Sprintf("%s.%06d", stem, uint64(p>>offsetBits)) }

// position is what a database.Position says.
type position struct {
	stem string // of the files' names
	place
	// born is the second in which the file was made. It tells the file from
	// one of the same name after the binlog was reset, or on a rebuilt server.
	born uint32
	// undecided is where the oldest XA transaction begins that is prepared and no more, or 0.
	// Its rows lie before the position, and its commit will lie after it.
	undecided place
}

// start is where a reader must begin.
func (p position) start() place {
	if p.undecided != 0 {
		return p.undecided
	}
	return p.place
}

func (p position) String() string {
	return fmt.Sprintf("%d %d %d %s", p.offset(), p.born, p.undecided, p.file(p.stem))
}

func parsePosition(text string) (position, error) {
	fields := strings.SplitN(text, " ", 4)
	if len(fields) == 4 {
		p, err := locate(fields[3], fields[0])
		if _, scanErr := fmt.Sscan(fields[1]+" "+fields[2], &p.born, &p.undecided); err == nil && scanErr == nil {
			return p, nil
		}
	}
	return position{}, fmt.Errorf("%q is not a position in a binlog", text)
}

// locate reads a file's name and an offset, as the server gives them.
func locate(file, offset string) (position, error) {
	dot := strings.LastIndexByte(file, '.')
	number, err := strconv.ParseUint(file[dot+1:], 10, 64-offsetBits)
	at, offsetErr := strconv.ParseUint(offset, 10, offsetBits)
	if dot < 0 || err != nil || offsetErr != nil {
		return position{}, fmt.Errorf("%q at %q is not a place in a binlog", file, offset)
	}
	return position{stem: file[:dot], place: place(number<<offsetBits | at)}, nil
}
