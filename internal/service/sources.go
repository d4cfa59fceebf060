package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/cycle"
	"github.com/bulkhead/bulkhead/internal/report"
	"github.com/bulkhead/bulkhead/internal/source"
	"github.com/bulkhead/bulkhead/internal/source/providers"
	"github.com/bulkhead/bulkhead/internal/staging"
	"github.com/bulkhead/bulkhead/internal/suggest"
)

func (s *Service) provider(of *catalog.Source) source.Provider {
	if s.providers[of] == nil {
		s.providers[of] = providers.New(s.Catalog(), of)
	}
	return s.providers[of]
}

func (s *Service) closeProviders() error {
	var errs []error
	for _, p := range s.providers {
		errs = append(errs, p.Close())
	}
	clear(s.providers)
	return errors.Join(errs...)
}

// withPreview runs use, which may call providers, on what the next cycle would start from.
func (s *Service) withPreview(ctx context.Context, use func(staging.Preview) error) error {
	if err := s.Catalog().Unconnectable; err != nil {
		return err
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	store, err := s.store(ctx, false)
	if err != nil {
		return err
	}
	preview, err := store.Preview(ctx, s.Catalog(), time.Now())
	if err != nil {
		return err
	}
	return use(preview)
}

// Check looks at the configuration's SQL and reads every source through. It changes nothing.
func (s *Service) Check(ctx context.Context) (check report.Check, err error) {
	err = s.withPreview(ctx, func(preview staging.Preview) (err error) {
		check, err = cycle.Rehearse(ctx, s.Catalog(), s.provider, preview)
		return err
	})
	return check, err
}

// VerifyOptions say what to compare.
type VerifyOptions = cycle.VerifyOptions

// Verify compares what is stored with the sources, and changes nothing. It needs the
// project open for writing, as it works in a transaction that it then rolls back.
func (s *Service) Verify(ctx context.Context, o VerifyOptions) (result report.Verification, err error) {
	if err := cmp.Or(s.checkTables(o.Tables), s.Catalog().Unconnectable); err != nil {
		return result, err
	}
	err = s.write(ctx, false, func(store *staging.Store) (err error) {
		result, err = cycle.Verify(ctx, store, s.Catalog(), s.provider, o)
		return err
	})
	return result, err
}

// Probe asks how far some tables are behind their sources, or all if none is named. It publishes nothing.
func (s *Service) Probe(ctx context.Context, tables []string) (probes []report.Probe, err error) {
	if err := s.checkTables(tables); err != nil {
		return nil, err
	}
	err = s.withPreview(ctx, func(preview staging.Preview) error {
		probes = cycle.Probe(ctx, s.Catalog(), s.provider, preview, tables)
		return ctx.Err()
	})
	return probes, err
}

// Detach removes what loads have made at a source, and says what that was.
func (s *Service) Detach(ctx context.Context, name string) (removed []string, err error) {
	var names []string
	for _, of := range s.Catalog().Sources {
		if names = append(names, of.Name); of.Name != name {
			continue
		}
		err = s.Catalog().Unconnectable
		if err == nil {
			err = s.write(ctx, false, func(*staging.Store) (err error) {
				removed, err = s.provider(of).Detach(ctx)
				return err
			})
		}
		return removed, err
	}
	return nil, &UsageError{fmt.Sprintf("%s has no source %q%s", s.Catalog().File, name, suggest.Tail(name, names))}
}
