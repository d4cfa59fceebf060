// Package relay runs a command inside the process that has the warehouse open.
//
// The caller sends its command line over a local socket, and gets back what the
// command prints and its exit status. So every command works while serve runs,
// and none needs a protocol of its own.
package relay

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
)

// message is one line of JSON, in either direction. Older and newer programs talk to each other, so fields are only ever added.
type message struct {
	Interrupt bool   `json:"interrupt,omitempty"`
	Stdout    []byte `json:"stdout,omitempty"`
	Stderr    []byte `json:"stderr,omitempty"`
	Exit      *int   `json:"exit,omitempty"`
}

// sender writes messages from several goroutines.
type sender struct {
	mu      sync.Mutex
	encoder *json.Encoder
}

func (s *sender) send(m message) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.encoder.Encode(m)
}

// maxSocketPath is the least that the systems allow.
const maxSocketPath = 103

// folderOf is the folder of a warehouse's socket. Only its owner may enter it.
func folderOf(warehouse string) string {
	if real, err := filepath.EvalSymlinks(warehouse); err == nil {
		warehouse = real
	}
	return warehouse + ".serve"
}

// atSocket calls use with the socket's address, by a short way round if its path is too long to be one.
func atSocket[T io.Closer](folder string, use func(address string) (T, error)) (result T, err error) {
	address := filepath.Join(folder, "socket")
	if len(address) <= maxSocketPath {
		return use(address)
	}
	if folder, err = filepath.Abs(folder); err != nil {
		return result, err
	}
	detour, err := os.MkdirTemp("/tmp", "bulkhead-")
	if err != nil {
		return result, fmt.Errorf("the path of the warehouse is too long for a socket: %w", err)
	}
	defer func() { err = errors.Join(err, os.RemoveAll(detour)) }()
	if err := os.Symlink(folder, filepath.Join(detour, "to")); err != nil {
		return result, err
	}
	return use(filepath.Join(detour, "to", "socket"))
}
