package service

import (
	"context"
	"time"

	"github.com/bulkhead/bulkhead/internal/cycle"
	"github.com/bulkhead/bulkhead/internal/report"
)

// Check looks at the configuration's SQL and reads every source through. It changes nothing.
func (s *Service) Check(ctx context.Context) (report.Check, error) {
	store, err := s.store(ctx, false)
	if err != nil {
		return report.Check{}, err
	}
	preview, err := store.Preview(ctx, s.catalog, time.Now())
	if err != nil {
		return report.Check{}, err
	}
	return cycle.Rehearse(ctx, s.catalog, s.source, preview)
}
