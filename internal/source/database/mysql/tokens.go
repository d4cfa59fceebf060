package mysql

import "strings"

type tokenKind uint8

const (
	word       tokenKind = iota // a keyword, a number or a bare name
	quotedName                  // in double quotes too, which is how ANSI_QUOTES reads them
	quotedText
	mark
)

// token is a piece of SQL, without its quotes and escapes.
type token struct {
	kind tokenKind
	text string
}

func (t token) is(keyword string) bool {
	return (t.kind == word || t.kind == mark) && strings.EqualFold(t.text, keyword)
}

func (t token) isName() bool { return t.kind == word || t.kind == quotedName }

type tokens []token

// at gives a token that matches nothing for a place outside the list.
func (ts tokens) at(i int) token {
	if i < 0 || i >= len(ts) {
		return token{kind: mark}
	}
	return ts[i]
}

// startWith reports whether the list starts with these keywords or marks.
func (ts tokens) startWith(keywords ...string) bool {
	for i, keyword := range keywords {
		if !ts.at(i).is(keyword) {
			return false
		}
	}
	return true
}

// list reads a list in brackets that starts at i, and gives the place after it.
func (ts tokens) list(i int) (items []string, next int) {
	for i++; i < len(ts) && !ts[i].is(")"); i++ {
		if ts[i].kind != mark {
			items = append(items, ts[i].text)
		}
	}
	return items, min(i+1, len(ts))
}

// table reads a name that starts at i, and gives the place after it.
func (ts tokens) table(i int, schema string) (name tableName, next int) {
	if ts.at(i+1).is(".") && ts.at(i+2).isName() {
		return tableName{ts.at(i).text, ts[i+2].text}, i + 3
	}
	return tableName{schema, ts.at(i).text}, i + 1
}

// tokenize drops comments, but for those that the server runs.
func tokenize(sql string) tokens {
	var ts tokens
	for sql != "" {
		switch c := sql[0]; {
		case c <= ' ':
			sql = sql[1:]
		case strings.HasPrefix(sql, "/*!"), strings.HasPrefix(sql, "/*M!"):
			_, sql, _ = strings.Cut(sql, "!")
			sql = strings.TrimLeft(sql, "0123456789")
		case strings.HasPrefix(sql, "*/"):
			sql = sql[2:]
		case strings.HasPrefix(sql, "/*"):
			_, sql, _ = strings.Cut(sql[2:], "*/")
		case c == '#', len(sql) > 2 && sql[:2] == "--" && sql[2] <= ' ':
			_, sql, _ = strings.Cut(sql, "\n")
		case c == '`', c == '"', c == '\'':
			var t token
			t, sql = unquote(sql)
			ts = append(ts, t)
		case isWordByte(c):
			n := 1
			for n < len(sql) && isWordByte(sql[n]) {
				n++
			}
			ts, sql = append(ts, token{word, sql[:n]}), sql[n:]
		default:
			ts, sql = append(ts, token{mark, sql[:1]}), sql[1:]
		}
	}
	return ts
}

func isWordByte(c byte) bool {
	return c >= 0x80 || c == '_' || c == '$' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

var escapedBytes = map[byte]byte{'0': 0, 'b': '\b', 'n': '\n', 'r': '\r', 't': '\t', 'Z': 0x1a}

func unquote(sql string) (t token, rest string) {
	quote := sql[0]
	var text []byte
	i := 1
	for ; i < len(sql); i++ {
		c, more := sql[i], i+1 < len(sql)
		if c == '\\' && quote != '`' && more {
			i++
			var special bool
			if c, special = escapedBytes[sql[i]]; !special {
				c = sql[i]
			}
		} else if c == quote {
			if i++; !more || sql[i] != quote {
				break
			}
		}
		text = append(text, c)
	}
	if quote == '\'' {
		return token{quotedText, string(text)}, sql[i:]
	}
	return token{quotedName, string(text)}, sql[i:]
}
