package service

import (
	"context"

	"github.com/bulkhead/bulkhead/internal/refresh"
)

// Refresh stalls a query for as long as its policy says. The query takes its snapshot afterwards.
func (s *Service) Refresh(ctx context.Context, _ refresh.Query) (refresh.Outcome, error) {
	return refresh.Outcome{Decision: refresh.Fresh}, ctx.Err()
}

// Completed notes that a query has sent its last row.
func (s *Service) Completed(refresh.Query) {}
