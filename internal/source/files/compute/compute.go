// Package compute evaluates users' SQL expressions over a file's text, a batch
// at a time, in a private engine that is in memory and can reach no file.
package compute

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/engine"
	"github.com/bulkhead/bulkhead/internal/source"
	"github.com/bulkhead/bulkhead/internal/source/files/record"
)

// The engine holds no data and takes longer to start than a small file takes
// to read, so one serves the whole process, and its connections are kept.
var (
	instance = sync.OnceValues(func() (*engine.DB, error) {
		return engine.Open(context.Background(), engine.Options{MemoryLimit: 256 << 20})
	})
	idle = make(chan *sql.Conn, 8)
)

func withConnection(ctx context.Context, use func(*engine.DB, *sql.Conn) error) error {
	db, err := instance()
	if err != nil {
		return err
	}
	var conn *sql.Conn
	select {
	case conn = <-idle:
	default:
		if conn, err = db.Connect(ctx); err != nil {
			return err
		}
	}
	if err := use(db, conn); err != nil {
		_ = conn.Close() // the first error says more
		return err
	}
	select {
	case idle <- conn:
		return nil
	default:
		return conn.Close()
	}
}

// Expression is one that a program evaluates.
type Expression struct {
	catalog.Expression
	Setting   string // its name in the configuration
	Condition bool   // its result is true or false
	Blob      bool   // its result is for a blob column
}

// guarded is SQL that gives null if the expression fails, "" if it is null, and else "=" and its text.
func (e Expression) guarded() string {
	value := "(\n" + e.SQL + "\n)"
	switch {
	case e.Condition:
		value = "CAST(" + value + " AS BOOLEAN)"
	case e.Blob:
		value = fmt.Sprintf(`CASE typeof(%[1]s) WHEN 'BLOB' THEN '\x' || hex(CAST(%[1]s AS BLOB)) ELSE CAST(%[1]s AS VARCHAR) END`, value)
	}
	return "TRY(coalesce('=' || CAST(" + value + " AS VARCHAR), ''))"
}

// Program is a table's expressions.
type Program struct {
	Inputs  []string // the columns that they use
	selects []string
}

// Add checks an expression, and returns the places in Inputs of the columns that it uses.
func (p *Program) Add(ctx context.Context, e Expression) ([]int, error) {
	var names []string
	err := withConnection(ctx, func(_ *engine.DB, conn *sql.Conn) (err error) {
		names, err = check(ctx, conn, e)
		return err
	})
	if err != nil {
		return nil, err
	}
	places := make([]int, len(names))
	for i, name := range names {
		places[i] = slices.IndexFunc(p.Inputs, func(input string) bool { return strings.EqualFold(input, name) })
		if places[i] < 0 {
			places[i], p.Inputs = len(p.Inputs), append(p.Inputs, name)
		}
	}
	p.selects = append(p.selects, e.guarded())
	return places, nil
}

const rowColumn = "row" + catalog.ReservedSuffix

var rowNumbers = sync.OnceValue(func() []int32 {
	numbers := make([]int32, source.BatchRows)
	for i := range numbers {
		numbers[i] = int32(i)
	}
	return numbers
})

// Run evaluates the expressions over a block's rows, given one vector of text
// for each input. The results go in the block's fields from first on.
func (p *Program) Run(ctx context.Context, b *record.Block, inputs []source.Vector, first int) error {
	feed := &engine.Feed{Columns: []engine.Column{{Name: rowColumn, Type: catalog.Type{Kind: catalog.Integer}}}, Rows: int64(b.Len), Threads: 1}
	for _, name := range p.Inputs {
		feed.Columns = append(feed.Columns, engine.Column{Name: name})
	}
	bytes, n := b.Bytes, b.Len
	feed.Start = func() engine.Producer {
		done := false
		return func(chunk *engine.Chunk) (int, error) {
			if done {
				return 0, nil
			}
			done = true
			chunk.SetIntegers(0, rowNumbers()[:n])
			for i := range inputs {
				chunk.SetVector(i+1, &inputs[i], bytes, n)
			}
			return n, nil
		}
	}
	return withConnection(ctx, func(db *engine.DB, conn *sql.Conn) error {
		from, withdraw := db.Offer(feed)
		defer withdraw()
		rows, err := conn.QueryContext(ctx, "SELECT "+engine.Ident(rowColumn)+", "+strings.Join(p.selects, ", ")+" FROM "+from) //nolint:gosec // the configuration's own SQL
		if err != nil {
			return fmt.Errorf("evaluate the table's expressions: %w", err)
		}
		return errors.Join(p.store(rows, b, first), rows.Close())
	})
}

func (p *Program) store(rows *sql.Rows, b *record.Block, first int) error {
	const mostBytes = 256 << 20
	var row int32
	results := make([]sql.NullString, len(p.selects))
	targets := []any{&row}
	for i := range results {
		targets = append(targets, &results[i])
	}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		for i, result := range results {
			switch text, hasValue := strings.CutPrefix(result.String, "="); {
			case len(text) > record.MaxBytes || len(b.Bytes) > mostBytes:
				return record.TooLong(fmt.Sprintf("what an expression makes of line %d", b.Lines[row]))
			case !result.Valid:
				b.Set(first+i, int(row), "", record.Failed)
			case hasValue:
				b.Set(first+i, int(row), text, record.Native)
			default:
				b.Set(first+i, int(row), "", record.Null)
			}
		}
	}
	return rows.Err()
}
