package service

import (
	"context"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/refresh"
	"github.com/bulkhead/bulkhead/internal/report"
)

// queryDocuments is the kind under which the registry is stored.
const queryDocuments = "query"

func (s *Service) queries(ctx context.Context) (*refresh.Registry, error) {
	if registry := s.registry.Load(); registry != nil {
		return registry, nil
	}
	store, err := s.store(ctx, false)
	if err != nil {
		return nil, err
	}
	documents, err := store.Documents(ctx, queryDocuments)
	if err != nil {
		return nil, err
	}
	registry, err := refresh.NewRegistry(documents)
	if err != nil {
		return nil, err
	}
	s.registry.CompareAndSwap(nil, registry)
	return s.registry.Load(), nil
}

func (s *Service) saveQueries(ctx context.Context) error {
	registry := s.registry.Load()
	if registry == nil || !s.options.Write {
		return nil
	}
	return registry.Save(func(documents map[string]string) error {
		store, err := s.store(ctx, true)
		if err != nil {
			return err
		}
		return store.PutDocuments(ctx, queryDocuments, documents)
	})
}

// Queries lists the registered statements, the one that ran last first.
func (s *Service) Queries(ctx context.Context) ([]report.Query, error) {
	registry, err := s.queries(ctx)
	if err != nil {
		return nil, err
	}
	return registry.List(), nil
}

// Pin replaces the policy of a registered statement. One with no settings takes the pin off.
func (s *Service) Pin(ctx context.Context, id string, policy catalog.Policy) error {
	registry, err := s.queries(ctx)
	if err != nil {
		return err
	}
	if err := registry.Pin(id, policy); err != nil {
		return &UsageError{err.Error()}
	}
	return s.saveQueries(ctx)
}
