package service

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/bulkhead/bulkhead/internal/cycle"
	"github.com/bulkhead/bulkhead/internal/report"
	"github.com/bulkhead/bulkhead/internal/staging"
	"github.com/bulkhead/bulkhead/internal/warehouse/duckdb"
)

// Status reports what the last cycle left. A zero now is the clock.
func (s *Service) Status(ctx context.Context, now time.Time) (report.Status, error) {
	store, err := s.store(ctx, false)
	if err != nil {
		return report.Status{}, err
	}
	state, err := store.State(ctx)
	if err != nil {
		return report.Status{}, err
	}
	if now.IsZero() {
		now = time.Now()
	}
	return cycle.Status(s.Catalog(), state, now)
}

// Errors gives each the standing errors, by table, fragment, file and line.
func (s *Service) Errors(ctx context.Context, filter report.ErrorFilter, each func(report.ErrorRow) error) error {
	if filter.Table != "" {
		if err := s.checkTable(filter.Table); err != nil {
			return err
		}
	}
	store, err := s.store(ctx, false)
	if err != nil {
		return err
	}
	return store.Errors(ctx, s.Catalog(), filter, each)
}

// History returns the latest cycles, oldest first. A limit of 0 returns all.
func (s *Service) History(ctx context.Context, limit int) ([]report.Cycle, error) {
	store, err := s.store(ctx, false)
	if err != nil {
		return nil, err
	}
	return store.History(ctx, limit)
}

// Query runs one reading statement on the published tables.
func (s *Service) Query(ctx context.Context, sql string, sink duckdb.Sink) (err error) {
	store, err := s.store(ctx, false)
	if err != nil {
		return err
	}
	conn, err := store.Engine().Connect(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, conn.Close()) }()
	if err = duckdb.Query(ctx, conn, sql, sink); err != nil && !store.OnDisk() {
		return fmt.Errorf("%w; run bulkhead load first (%w)", staging.ErrNoStore, err)
	}
	return err
}
