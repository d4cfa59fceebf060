package staging

import (
	"encoding/binary"
	"errors"
	"io"
	"sync"

	textrows "github.com/bulkhead/bulkhead/internal/source/database/spool"
)

// spool is a temporary file for the cells that sources did not spell plainly.
// Which rows are errors is known only after judging; theirs are then stored,
// and the rest are dropped. The file has no name, so a crash leaves nothing.
type spool struct {
	mu   sync.Mutex
	file *textrows.File
}

// extent is one write to the spool.
type extent struct{ offset, size int64 }

func (s *spool) write(data []byte) (extent, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := extent{s.file.Size(), int64(len(data))}
	_, err := s.file.Write(data)
	return e, err
}

func (s *spool) read(e extent) ([]byte, error) {
	s.mu.Lock()
	rest, err := s.file.Since(e.offset)
	s.mu.Unlock()
	data := make([]byte, e.size)
	if err == nil {
		_, err = io.ReadFull(rest, data)
	}
	return data, err
}

// appendField appends text after its length.
func appendField[T string | []byte](to []byte, text T) []byte {
	return append(binary.AppendUvarint(to, uint64(len(text))), text...)
}

var errDamagedSpelling = errors.New("the stored spelling of a row is damaged")

func cutField(from []byte) (field, rest []byte, err error) {
	size, n := binary.Uvarint(from)
	if n <= 0 || size > uint64(len(from)-n) {
		return nil, nil, errDamagedSpelling
	}
	return from[n : n+int(size)], from[n+int(size):], nil
}
