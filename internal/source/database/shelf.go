package database

import (
	"io"
	"sync"
	"time"
)

// longestIdle is how long a connection is kept for the next read. Nobody answers
// the server meanwhile, and one that is shutting down may wait for it.
const longestIdle = 5 * time.Second

// Shelf keeps one idle connection, and closes it unless it is soon taken. The zero Shelf is empty.
type Shelf[C io.Closer] struct {
	mu    sync.Mutex
	conn  C
	timer *time.Timer // nil while it is empty
}

// Put fills an empty shelf. The connection stays for less than the timeout, after which its server may give up on it.
func (s *Shelf[C]) Put(conn C, timeout time.Duration) {
	idle := longestIdle
	if timeout > 0 {
		idle = min(idle, timeout/2)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var timer *time.Timer
	timer = time.AfterFunc(idle, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.timer == timer {
			s.timer = nil
			_ = conn.Close() // nothing depends on an idle connection
		}
	})
	s.conn, s.timer = conn, timer
}

// Take empties the shelf, and reports whether it had a connection.
func (s *Shelf[C]) Take() (conn C, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.timer == nil {
		return conn, false
	}
	s.timer.Stop()
	s.timer = nil
	return s.conn, true
}

// Clear closes the connection, if there is one.
func (s *Shelf[C]) Clear() {
	if conn, ok := s.Take(); ok {
		_ = conn.Close() // nothing depends on an idle connection
	}
}
