// Package providers makes the provider of a configured source, from folders and database drivers.
package providers

import (
	"errors"
	"strings"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/source"
	"github.com/bulkhead/bulkhead/internal/source/database"
	"github.com/bulkhead/bulkhead/internal/source/database/mysql"
	"github.com/bulkhead/bulkhead/internal/source/database/postgres"
	"github.com/bulkhead/bulkhead/internal/source/database/sqlite"
)

// New returns the provider of a source. It opens nothing until it is used.
func New(cat *catalog.Catalog, s *catalog.Source) source.Provider {
	switch {
	case !s.HasDatabase():
		return newFolders(cat)
	case !s.HasFolder():
		return database.New(cat, s, Driver)
	}
	return &mixed{Provider: database.New(cat, s, Driver), folders: newFolders(cat)}
}

// Driver returns the driver for a database's URL.
func Driver(url catalog.Secret) (database.Driver, error) {
	switch scheme, _, _ := strings.Cut(string(url), ":"); strings.ToLower(scheme) {
	case "postgres", "postgresql":
		return postgres.Connect, nil
	case "mysql", "mariadb":
		return mysql.Connect, nil
	case "sqlite":
		return sqlite.Connect, nil
	}
	return nil, errors.New("the database's URL is not of a known kind; write one like postgres://host/name, mysql://host/name or sqlite:shop.db")
}
