// Package spool keeps rows as text in a temporary file, and reads them back as typed batches.
//
// The format is that of PostgreSQL's COPY: a row is a line, tabs divide its
// cells, \N is null, and a backslash escapes a tab, a line end or itself.
package spool

import (
	"bytes"

	"github.com/zeebo/xxh3"
)

// Null is the cell that stands for null.
const Null = `\N`

// AppendRow appends the line of a row. A nil cell is null.
func AppendRow(dst []byte, cells [][]byte) []byte {
	for i, text := range cells {
		if i > 0 {
			dst = append(dst, '\t')
		}
		if text == nil {
			dst = append(dst, Null...)
		} else {
			dst = AppendCell(dst, text)
		}
	}
	return append(dst, '\n')
}

var (
	escapes   = [256]byte{'\\': '\\', '\t': 't', '\n': 'n', '\r': 'r'}
	unescapes = [256]byte{'t': '\t', 'n': '\n', 'r': '\r', 'b': '\b', 'f': '\f', 'v': '\v'}
)

// AppendCell appends text, escaped.
func AppendCell(dst, text []byte) []byte {
	start := 0
	for i, c := range text {
		if letter := escapes[c]; letter != 0 {
			dst = append(append(dst, text[start:i]...), '\\', letter)
			start = i + 1
		}
	}
	return append(dst, text[start:]...)
}

// Unescape turns a cell into its text, in place. It gives nil for null.
func Unescape(cell []byte) []byte {
	n := bytes.IndexByte(cell, '\\')
	if n < 0 {
		return cell
	}
	if string(cell) == Null {
		return nil
	}
	for i := n; i < len(cell); i++ {
		c := cell[i]
		if c == '\\' && i+1 < len(cell) {
			i++
			if c = cell[i]; unescapes[c] != 0 {
				c = unescapes[c]
			}
		}
		cell[n] = c
		n++
	}
	return cell[:n]
}

// Origin is the hash of the cells that identify a row. Origins are stored, so it must never change.
type Origin uint64

// With adds the next cell's text.
func (o Origin) With(text []byte, null bool) Origin {
	if null {
		return Origin(xxh3.HashSeed(nil, ^uint64(o)))
	}
	return Origin(xxh3.HashSeed(text, uint64(o)))
}
