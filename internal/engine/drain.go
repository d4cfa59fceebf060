package engine

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/bulkhead/bulkhead/internal/catalog"
)

// Drain receives some rows of a result, by column. The slices are lent for the
// call only. Several threads may call it at once.
type Drain func(columns [][]int64)

// Drain runs a query whose columns are integers and never null, and gives its
// rows to drain in no order. It costs a hundredth of scanning them one by one.
func (db *DB) Drain(ctx context.Context, conn *sql.Conn, query string, drain Drain) error {
	db.mu.Lock()
	db.serial++
	id := db.serial
	db.drains[id] = drain
	db.mu.Unlock()
	defer func() {
		db.mu.Lock()
		defer db.mu.Unlock()
		delete(db.drains, id)
	}()
	_, err := conn.ExecContext(ctx, fmt.Sprintf("SELECT max(bulkhead_drain(%d, *COLUMNS(*))) FROM (%s)", id, query))
	return err
}

func (db *DB) registerDrain() error {
	bigint := typeInfo(catalog.Type{Kind: catalog.Bigint})
	return duckdb.RegisterScalarUDF(db.functions, "bulkhead_drain", scalar{
		config: duckdb.ScalarFuncConfig{VariadicTypeInfo: bigint, ResultTypeInfo: bigint, Volatile: true},
		run: func(input *duckdb.DataChunk, result vector) error {
			n := input.GetSize()
			if n == 0 {
				return nil
			}
			columns := make([][]int64, input.ColumnCount())
			for i := range columns {
				v, err := input.GetVector(i)
				if err != nil {
					return err
				}
				columns[i] = values[int64](vectorOf(v))[:n]
			}
			db.mu.Lock()
			drain, ok := db.drains[columns[0][0]]
			db.mu.Unlock()
			if !ok {
				return fmt.Errorf("no drain %d", columns[0][0])
			}
			drain(columns[1:])
			clear(values[int64](result)[:n])
			return nil
		},
	})
}

// Numberer gives a text its number. The bytes are lent for the call only.
type Numberer func(text []byte) int32

// RegisterNumberer makes number callable from SQL as name(text). Null gives null.
// Several threads may call it at once.
func (db *DB) RegisterNumberer(name string, number Numberer) error {
	return duckdb.RegisterScalarUDF(db.functions, name, scalar{
		config: duckdb.ScalarFuncConfig{
			InputTypeInfos: []duckdb.TypeInfo{typeInfo(catalog.Type{Kind: catalog.Text})},
			ResultTypeInfo: typeInfo(catalog.Type{Kind: catalog.Integer}),
		},
		run: func(input *duckdb.DataChunk, result vector) error {
			argument, err := input.GetVector(0)
			if err != nil {
				return err
			}
			from := vectorOf(argument)
			texts, numbers := values[text](from), values[int32](result)
			last := -1
			for i := range input.GetSize() {
				switch {
				case from.isNull(i):
					result.setNull(i)
					continue
				case last >= 0 && bytes.Equal(texts[i].bytes(), texts[last].bytes()):
					numbers[i] = numbers[last]
				default:
					numbers[i] = number(texts[i].bytes())
				}
				last = i
			}
			return nil
		},
	})
}
