package folder

import (
	"context"
	"database/sql"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/engine"
	"github.com/bulkhead/bulkhead/internal/source/files"
	"github.com/bulkhead/bulkhead/internal/source/files/record"
)

// statedTypes gives, by the key of a column's name, the type on which all of the table's Parquet files
// agree. Where other formats are among them, only blobs count, since those cannot be read as text.
func (t *table) statedTypes(ctx context.Context) (map[string]catalog.Type, error) {
	var paths []string
	for _, f := range t.layout.Files {
		if files.FormatOf(f.Path) == catalog.FormatParquet {
			paths = append(paths, filepath.Join(t.source.Folder, filepath.FromSlash(f.Path)))
		}
	}
	if paths == nil {
		return nil, nil
	}
	connector, err := duckdb.NewConnector("?autoinstall_known_extensions=false&autoload_known_extensions=false&threads=1", nil)
	if err != nil {
		return nil, fmt.Errorf("start DuckDB: %w", err)
	}
	db := sql.OpenDB(connector)
	defer db.Close()
	stated, disputed, described := map[string]catalog.Type{}, map[string]bool{}, 0
	for _, path := range paths {
		columns, err := describeParquet(ctx, db, path)
		if err != nil {
			continue // as when it is gzipped; its values decide
		}
		described++
		for key, name := range columns {
			own, known := typeNamed(name)
			earlier, seen := stated[key]
			stated[key], disputed[key] = own, disputed[key] || !known || seen && earlier != own
		}
	}
	for key, own := range stated {
		if disputed[key] || described < len(t.layout.Files) && own.Kind != catalog.Blob {
			delete(stated, key)
		}
	}
	return stated, nil
}

func describeParquet(ctx context.Context, db *sql.DB, path string) (map[string]string, error) {
	path = strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]").Replace(path)
	rows, err := db.QueryContext(ctx, "SELECT column_name, column_type FROM (DESCRIBE FROM read_parquet("+engine.Literal(path)+", hive_partitioning = false))")
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	columns := map[string]string{}
	for rows.Next() {
		var name, typeName string
		if err := rows.Scan(&name, &typeName); err != nil {
			return nil, err
		}
		columns[record.Key(name)] = typeName
	}
	return columns, rows.Err()
}

var otherNames = map[string]string{
	"varchar": "text", "tinyint": "integer", "smallint": "integer", "utinyint": "integer", "usmallint": "integer",
	"uinteger": "bigint", "ubigint": "decimal(20,0)", "float": "double", "timestamp with time zone": "timestamptz",
}

// typeNamed gives our type for one of the engine's, if there is one.
func typeNamed(name string) (t catalog.Type, known bool) {
	if name = strings.ToLower(name); otherNames[name] != "" {
		name = otherNames[name]
	}
	if _, err := fmt.Sscanf(name, "decimal(%d,%d)", &t.Precision, &t.Scale); err == nil && strings.HasSuffix(name, ")") {
		t.Kind = catalog.Decimal
		return t, true
	}
	kind := slices.Index(catalog.KindNames[:], name)
	return catalog.Type{Kind: catalog.Kind(max(kind, 0))}, kind >= 0
}
