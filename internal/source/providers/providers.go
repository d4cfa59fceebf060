// Package providers makes the provider of a configured source, from folders and database drivers.
package providers

import (
	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/source"
)

// New returns the provider of a source. It opens nothing until it is used.
func New(cat *catalog.Catalog, s *catalog.Source) source.Provider {
	return newFolders(cat, s)
}
