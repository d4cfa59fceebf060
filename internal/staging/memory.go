package staging

import (
	"context"

	"github.com/bulkhead/bulkhead/internal/engine"
)

// Left to itself, the engine keeps every block that it has touched, up to most of the machine's
// memory. A cycle mostly streams, and gains little from that, so a frugal store starts with a small limit.

func frugalBytes() int64 { return int64(160+112*threads()) << 20 }

// Loosen lifts a frugal store's limit if a cycle ran out of memory, and reports whether it did. The cycle can then begin again.
func (s *Store) Loosen(ctx context.Context, failure error) bool {
	return s.frugal && engine.IsOutOfMemory(failure) && s.inSession(ctx, (*session).loosen) == nil
}

func (s *session) loosen() {
	if s.store.frugal {
		s.store.frugal = false
		s.exec("loosen")
	}
}
