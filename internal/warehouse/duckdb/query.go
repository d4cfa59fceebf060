package duckdb

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/bulkhead/bulkhead/internal/engine"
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

// Query runs a statement that has no parameters, and gives its result to sink as exact text.
func (s *Session) Query(ctx context.Context, schema *Schema, st *Statement, sink Sink) error {
	const remedy = "the query has a parameter, such as ? or $1; write the value in its place"
	if st.Parameters > 0 {
		return refuse("42P02", remedy)
	}
	// The driver has the whole result before it gives a row, so a second try repeats none.
	return s.guard(schema, st, func() error {
		if err := s.enter(ctx, schema, st); err != nil {
			return err
		}
		// Bound by itself, the statement has its mistakes reported in its own text, and equal names stay equal.
		prepared, err := s.reader.Prepare(ctx, st.explain+st.text)
		if err != nil {
			return s.fail(err)
		}
		fields := prepared.Fields()
		prepared.Close()
		switch {
		case fields == nil:
			return refuse("42P02", remedy)
		case st.explain != "":
			return s.fail(explain(ctx, s.reader.Conn, st.explain+st.text, sink))
		}
		return s.fail(query(ctx, s.reader.Conn, st.text, fields, sink))
	})
}

func query(ctx context.Context, conn *sql.Conn, text string, fields []engine.Field, sink Sink) error {
	shapes, err := columnShapes(ctx, conn, text)
	if err != nil {
		return err
	}
	// The engine writes the values as text. The driver's own conversions would
	// round the numbers in json, and lose infinite dates and the order of fields.
	columns, casts := make([]Column, len(shapes)), make([]string, len(shapes))
	for i, s := range shapes {
		columns[i] = Column{Name: fields[i].Name, Kind: s.kind()}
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
