package staging

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"sync"
)

// spool is a temporary file for the cells that sources did not spell plainly.
// Which rows are errors is known only after judging; theirs are then stored,
// and the rest are dropped. The file has no name, so a crash leaves nothing.
type spool struct {
	folder string
	mu     sync.Mutex
	file   *os.File
	size   int64
}

// extent is one write to the spool.
type extent struct{ offset, size int64 }

func (s *spool) write(data []byte) (extent, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		file, err := os.CreateTemp(s.folder, ".bulkhead-spool-")
		if err != nil {
			return extent{}, fmt.Errorf("make a temporary file: %w", err)
		}
		s.file = file
		if err := os.Remove(file.Name()); err != nil {
			return extent{}, err
		}
	}
	e := extent{s.size, int64(len(data))}
	s.size += e.size
	_, err := s.file.Write(data)
	return e, err
}

func (s *spool) read(e extent) ([]byte, error) {
	data := make([]byte, e.size)
	_, err := s.file.ReadAt(data, e.offset)
	return data, err
}

func (s *spool) close() error {
	if s.file == nil {
		return nil
	}
	return s.file.Close()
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
