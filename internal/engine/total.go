package engine

import (
	"github.com/duckdb/duckdb-go/v2"

	"github.com/bulkhead/bulkhead/internal/catalog"
)

// registerTotal makes bulkhead_total(x), which gives each row the sum of the positive x in its vector.
// The engine builds a vector's values in one go, so that is what a guard on their size must look at.
func (db *DB) registerTotal() error {
	double := typeInfo(catalog.Type{Kind: catalog.Double})
	return duckdb.RegisterScalarUDF(db.functions, "bulkhead_total", scalar{
		config: duckdb.ScalarFuncConfig{InputTypeInfos: []duckdb.TypeInfo{double}, ResultTypeInfo: double},
		run: func(input *duckdb.DataChunk, result vector) error {
			argument, err := input.GetVector(0)
			if err != nil {
				return err
			}
			from, rows := vectorOf(argument), input.GetSize()
			var total float64
			for i, x := range values[float64](from)[:rows] {
				if !from.isNull(i) && x > 0 {
					total += x
				}
			}
			for i := range rows {
				values[float64](result)[i] = total
			}
			return nil
		},
	})
}
