package duckdb

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/bulkhead/bulkhead/internal/engine"
	"github.com/bulkhead/bulkhead/internal/warehouse/sqltext"
)

// Statement is a text that has been found to be one query, which calls only what readers may.
// Whether its tables are the reader's is judged each time that it runs.
type Statement struct {
	Shape      string
	Parameters int

	explain   string   // what stands before text, if the statement asks for a plan
	text      string   // as the engine gets it
	relations []string // the folded names that it reads, and that are not the system's
	system    []string // the system's views and macros that it uses
	labels    []string // for each column, PostgreSQL's name for it, or ""
}

// The statements that a session remembers: how many, and how long each may be.
const (
	maxRemembered      = 256
	maxRememberedBytes = 16 << 10
)

// MaxParameters is the most that the protocol can count.
const MaxParameters = 65535

// Parse admits one SELECT, in any of its spellings, or an EXPLAIN of one. It binds and runs nothing.
func (s *Session) Parse(ctx context.Context, text string) (*Statement, error) {
	if st, ok := s.statements[text]; ok {
		return st, nil
	}
	st, err := s.parse(ctx, text)
	if err == nil && len(text) <= maxRememberedBytes {
		if len(s.statements) == maxRemembered {
			clear(s.statements)
		}
		s.statements[strings.Clone(text)] = st
	}
	return st, err
}

func (s *Session) parse(ctx context.Context, text string) (*Statement, error) {
	if strings.ContainsRune(text, 0) {
		return nil, refuse("22021", "the query has a zero byte; write chr(0) in its place")
	} else if !utf8.ValidString(text) {
		return nil, refuse("22021", "the query is not valid UTF-8")
	}
	if err := CheckSize(text); err != nil {
		return nil, err
	}
	switch statements := sqltext.Split(text); len(statements) {
	case 0:
		return nil, refuse(CodeSyntax, "the query is empty; try SHOW TABLES")
	case 1:
		text = sqltext.PlainBlanks(statements[0])
	default:
		return nil, refuse(CodeSyntax, "the query has %d statements; give one statement that only reads", len(statements))
	}
	tokens := sqltext.Scan(text)
	st := &Statement{Shape: sqltext.Shape(tokens)}
	for _, t := range tokens {
		if t.Kind == sqltext.Parameter {
			n, err := strconv.Atoi(t.Text[1:])
			if err != nil || n < 1 || n > MaxParameters {
				return nil, Errorf("42P02", "there is no parameter %.20s; they go from $1 to $%d", t.Text, MaxParameters)
			}
			st.Parameters = max(st.Parameters, n)
		}
	}
	st.explain, text = cutExplain(text, tokens)
	st.text = translate(text, s.Postgres)

	// What is judged is the engine's own parse of the very text that it will run.
	found, err := s.inspect(ctx, st.text)
	if err == nil && len(found.edits) > 0 {
		st.text = sqltext.Apply(st.text, found.edits)
		if found, err = s.inspect(ctx, st.text); err == nil && len(found.edits) > 0 {
			err = Errorf(CodeUnsupported, "write the query's tables by their plain names")
		}
	}
	if err != nil {
		return nil, err
	}
	st.relations, st.system, st.labels = found.relations, found.system, found.labels
	return st, nil
}

// CheckSize refuses a text whose syntax tree, at some hundreds of bytes for each token, would be too large.
func CheckSize(text string) error {
	const maxTokens = 250_000
	if len(text) <= maxTokens {
		return nil
	}
	count := 0
	for range sqltext.All(text) {
		if count++; count > maxTokens {
			return Errorf("54001", "the query has more than %d words and signs; give a long list as one array parameter", maxTokens)
		}
	}
	return nil
}

// cutExplain parts EXPLAIN and its options from the statement. Options are plain words; anything else is left for the parser.
func cutExplain(text string, tokens sqltext.Tokens) (explain, rest string) {
	if !tokens.At(0).Is("explain") {
		return "", text
	}
	size := 1
	if tokens.At(1).Is("analyze", "analyse") {
		size = 2
	} else if end := tokens.Partner(1); tokens.At(1).Is("(") && tokens.At(2).Is("analyze", "format") && end > 0 &&
		!slices.ContainsFunc(tokens[2:end], func(t sqltext.Token) bool { return !t.Is("analyze", "format", "json", "text", "true", ",") }) {
		size = end + 1
	}
	for _, t := range tokens[:size] {
		explain += t.Text + " "
	}
	return explain, text[tokens[size-1].End:]
}

// parsed is what json_serialize_sql returns.
type parsed struct {
	ErrorType  string `json:"error_type"`
	Message    string `json:"error_message"`
	Statements []struct {
		Node node `json:"node"`
	} `json:"statements"`
}

func (s *Session) inspect(ctx context.Context, text string) (*inspection, error) {
	tree, err := s.serialize(ctx, text)
	if err != nil {
		return nil, err
	}
	tokens := sqltext.Scan(text)
	switch {
	case tree.ErrorType == "parser":
		return nil, Errorf(CodeSyntax, "the query is not valid SQL: %s", tree.Message)
	case tree.ErrorType != "" && slices.ContainsFunc(tokens, func(t sqltext.Token) bool { return t.Is("pivot") }):
		return nil, Refusal("pivot")
	case tree.ErrorType != "" || len(tree.Statements) != 1:
		return nil, Refusal(tokens.At(0).Value())
	}
	return inspectTree(tree.Statements[0].Node, tokens)
}

func (s *Session) serialize(ctx context.Context, text string) (tree parsed, err error) {
	if s.parser == nil {
		const call = "SELECT system.main.json_serialize_sql($1::VARCHAR, skip_null := true, skip_empty := true)"
		if s.parser, err = s.reader.Prepare(ctx, call); err != nil {
			return tree, s.fail(err)
		}
	}
	stream, err := s.parser.Run(ctx, []engine.Argument{engine.TextArgument(text)})
	if err != nil {
		return tree, s.fail(err)
	}
	defer stream.Close()
	columns, _, err := stream.Next()
	if err != nil {
		return tree, s.fail(err)
	}
	// The tree is no JSON if a constant is infinite, and Go refuses one that is too deep.
	if json.Unmarshal(columns[0].Bytes(0), &tree) != nil {
		return tree, Errorf("54001", "the query has a number that is too large, or is nested too deeply")
	}
	return tree, nil
}
