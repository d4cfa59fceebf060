// Package duckdb is the reader's side of the embedded warehouse: it runs one
// reading statement, and gives its result as exact text.
package duckdb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	driver "github.com/duckdb/duckdb-go/v2"
)

// Kind says how a value's text is to be taken.
type Kind uint8

// The kinds of value.
const (
	Null    Kind = iota
	Text         // also dates, times, NaN and the infinities
	Number       // valid as a JSON number
	Boolean      // true or false
	JSON         // a json value as it is stored, or a list, struct or map written as JSON
)

// Value is one cell of a result.
type Value struct {
	Kind Kind
	Text string
}

// Column describes one column of a result.
type Column struct {
	Name string
	Kind Kind // of its ordinary values
	Plan bool // it holds a drawing of a query plan, in several lines
}

// Sink receives a result: Columns once, then Row for each row. Row's slice is reused.
type Sink interface {
	Columns(columns []Column) error
	Row(values []Value) error
}

// Query runs text, which must be exactly one statement that only reads, and gives its result to sink.
func Query(ctx context.Context, conn *sql.Conn, text string, sink Sink) error {
	explains, err := admit(ctx, conn, text)
	if err != nil {
		return err
	}
	names, err := columnNames(conn, text)
	if err != nil {
		return err
	}
	if explains {
		return explain(ctx, conn, text, sink)
	}
	shapes, err := columnShapes(ctx, conn, text)
	if err != nil {
		return err
	}
	// The engine writes the values as text. The driver's own conversions would
	// round the numbers in json, and lose infinite dates and the order of fields.
	columns, casts := make([]Column, len(shapes)), make([]string, len(shapes))
	for i, s := range shapes {
		columns[i] = Column{Name: names[i], Kind: s.kind()}
		casts[i] = fmt.Sprintf("#%d::%s", i+1, s.carrier())
	}
	rows, err := conn.QueryContext(ctx, "SELECT "+strings.Join(casts, ", ")+" FROM query(?)", text) //nolint:gosec // The casts are made here, with quoted names.
	if err != nil {
		return err
	}
	defer rows.Close()
	if err := sink.Columns(columns); err != nil {
		return err
	}
	return send(rows, shapes, sink)
}

func send(rows *sql.Rows, shapes []*shape, sink Sink) error {
	cells, targets := make([]any, len(shapes)), make([]any, len(shapes))
	for i := range cells {
		targets[i] = &cells[i]
	}
	values := make([]Value, len(shapes))
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		for i, s := range shapes {
			values[i] = s.value(cells[i])
		}
		if err := sink.Row(values); err != nil {
			return err
		}
	}
	return rows.Err()
}

func explain(ctx context.Context, conn *sql.Conn, text string, sink Sink) error {
	rows, err := conn.QueryContext(ctx, text)
	if err != nil {
		return err
	}
	defer rows.Close()
	if err := sink.Columns([]Column{{Name: "explain_key", Kind: Text}, {Name: "explain_value", Kind: Text, Plan: true}}); err != nil {
		return err
	}
	return send(rows, []*shape{{form: formText}, {form: formText}}, sink)
}

// columnNames binds the statement as the user wrote it, so that a mistake is
// reported in the user's own text, and equal names stay equal.
func columnNames(conn *sql.Conn, text string) (names []string, err error) {
	err = conn.Raw(func(raw any) error {
		engine, ok := raw.(*driver.Conn)
		if !ok {
			return errors.New("the connection is not to DuckDB")
		}
		// Unlike PrepareContext, Prepare runs nothing.
		prepared, err := engine.Prepare(text)
		if err != nil {
			return err
		}
		defer prepared.Close()
		if prepared.NumInput() > 0 {
			return &RefusedError{"the query has a parameter, such as ? or $1; write the value in its place"}
		}
		statement := prepared.(*driver.Stmt) //nolint:forcetypeassert // The driver has one kind of statement.
		count, err := statement.ColumnCount()
		names = make([]string, count)
		for i := 0; i < count && err == nil; i++ {
			names[i], err = statement.ColumnName(i)
		}
		return err
	})
	return names, err
}

func columnShapes(ctx context.Context, conn *sql.Conn, text string) ([]*shape, error) {
	rows, err := conn.QueryContext(ctx, "SELECT column_type FROM (DESCRIBE FROM query(?))", text)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var shapes []*shape
	for rows.Next() {
		var name string
		if err := rows.Scan(&name); err != nil {
			return nil, err
		}
		shapes = append(shapes, parseShape(name))
	}
	return shapes, rows.Err()
}
