package mysql

import (
	"context"
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/bulkhead/bulkhead/internal/source/database/mysql/binlog"
)

// charset turns stored text into UTF-8. It asks the server what each character is, once,
// since the server's tables differ from the standard ones, and a snapshot goes by them.
type charset struct {
	name   string
	server *session
	single [256]string
	longer map[string]string
}

func (c *charset) appendUTF8(ctx context.Context, dst, text []byte) ([]byte, error) {
	switch c.name {
	case "ucs2", "utf16":
		return appendUnits(dst, text, 2, binlog.BigEndian), nil
	case "utf16le":
		return appendUnits(dst, text, 2, binlog.LittleEndian), nil
	case "utf32":
		return appendUnits(dst, text, 4, binlog.BigEndian), nil
	}
	for len(text) > 0 {
		n := min(c.width(text), len(text))
		known := c.known(text[:n])
		if known == "" {
			if err := c.learn(ctx, text); err != nil {
				return nil, err
			}
			known = c.known(text[:n])
		}
		dst, text = append(dst, known...), text[n:]
	}
	return dst, nil
}

func (c *charset) known(character []byte) string {
	if len(character) == 1 {
		return c.single[character[0]]
	}
	return c.longer[string(character)]
}

// width gives the bytes of the first character.
func (c *charset) width(text []byte) int {
	first := text[0]
	if first <= 0x80 {
		return 1
	}
	switch c.name {
	case "sjis", "cp932":
		if 0xa0 <= first && first <= 0xdf {
			return 1
		}
	case "ujis", "eucjpms":
		if first == 0x8f {
			return 3
		}
	case "gb18030":
		if len(text) > 1 && '0' <= text[1] && text[1] <= '9' {
			return 4
		}
	case "big5", "gbk", "gb2312", "euckr":
	default:
		return 1
	}
	return 2
}

// learn asks about the first characters of a text that are not yet known.
func (c *charset) learn(ctx context.Context, text []byte) error {
	const most = 256
	var characters [][]byte
	var selected []string
	for len(text) > 0 && len(characters) < most {
		n := min(c.width(text), len(text))
		if c.known(text[:n]) == "" {
			characters = append(characters, text[:n])
			selected = append(selected, fmt.Sprintf("convert(convert(x'%x' using %s) using utf8mb4)", text[:n], c.name))
		}
		text = text[n:]
	}
	rows, err := c.server.query(ctx, "select "+strings.Join(selected, ", "))
	if err != nil {
		return err
	}
	if c.longer == nil {
		c.longer = map[string]string{}
	}
	for i, character := range characters {
		switch converted := rows[0][i]; {
		case converted == "":
			return errMisfit
		case len(character) == 1:
			c.single[character[0]] = converted
		default:
			c.longer[string(character)] = converted
		}
	}
	return nil
}

func appendUnits(dst, text []byte, size int, unit func([]byte) uint64) []byte {
	for ; len(text) >= size; text = text[size:] {
		r := rune(unit(text[:size]))
		if utf16.IsSurrogate(r) && len(text) >= 2*size {
			text = text[size:]
			r = utf16.DecodeRune(r, rune(unit(text[:size])))
		}
		dst = utf8.AppendRune(dst, r)
	}
	return dst
}
