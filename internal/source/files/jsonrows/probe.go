package jsonrows

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/source/files/record"
)

// wrapperDepth is how many objects may wrap the array of rows.
const wrapperDepth = 3

// candidate is an array that may hold the rows.
type candidate struct {
	key    string
	offset int64
	score  int  // fields that its first object has
	enough bool // they include all that are required
	empty  bool
}

// usualKeys are what an array of rows is called when it is not named after its table.
var usualKeys = []string{"data", "rows", "items", "records", "results", "entries", "values", "value", "content", "elements", "list"}

// probe goes through a file's first object, to find out whether it is a row or
// wraps the rows. It sets the shape, and returns the offset of a wrapped array.
func (d *Decoder) probe() (offset int64, err error) {
	var candidates []candidate
	firstLine := d.line
	keys, err := d.members(1, &candidates)
	if err != nil {
		return 0, err
	}
	lastLine := d.line
	if _, err := d.peek(); err != nil {
		return 0, err
	}
	d.shape = sequence
	if d.at < len(d.Data) {
		if firstLine == lastLine && d.line > lastLine {
			d.shape = lines
		}
		return 0, nil
	}
	own, enough := d.score(keys)
	// An empty array deletes every row, so the "details": [] of an error message must not pass for one.
	candidates = slices.DeleteFunc(candidates, func(c candidate) bool {
		return c.empty && !d.isNamed(c) && !slices.Contains(usualKeys, record.Key(c.key))
	})
	best := d.best(candidates)
	switch {
	case len(best) == 0, enough && own >= best[0].score, own > best[0].score && !best[0].empty:
		return 0, nil
	case len(best) > 1:
		return 0, fmt.Errorf("the arrays %s and %s could each hold the rows; send one array in each file, or name the right one %s",
			record.Quote(best[0].key), record.Quote(best[1].key), record.Quote(d.Table))
	}
	d.shape = wrapped
	return best[0].offset, nil
}

// isNamed reports whether an array is named after the table, in the singular or the plural.
func (d *Decoder) isNamed(c candidate) bool {
	plural := func(one, many string) bool {
		return many == one+"s" || many == one+"es" || many == strings.TrimSuffix(one, "y")+"ies"
	}
	key, table := record.Key(c.key), record.Key(d.Table)
	return key == table || plural(table, key) || plural(key, table)
}

// best keeps the candidate that is named after the table, or else those with
// all the required fields, or else those with the highest score.
func (d *Decoder) best(candidates []candidate) []candidate {
	var named, fitting, top []candidate
	for _, c := range candidates {
		if d.isNamed(c) {
			named = append(named, c)
		}
		if c.enough {
			fitting = append(fitting, c)
		}
		if len(top) == 0 || c.score > top[0].score {
			top = []candidate{c}
		} else if c.score == top[0].score {
			top = append(top, c)
		}
	}
	if len(named) == 1 {
		return named
	}
	if len(fitting) > 0 {
		return fitting
	}
	if filled := slices.DeleteFunc(slices.Clone(top), func(c candidate) bool { return c.empty }); len(filled) > 0 {
		return filled
	}
	return top
}

// score counts the fields that an object with these keys may have, and says whether they are enough.
func (d *Decoder) score(keys []string) (score int, enough bool) {
	has := make([]bool, len(d.Fields.List))
	for _, key := range keys {
		if child, _ := d.root.child(key); child != nil {
			for _, f := range child.below {
				has[f] = true
			}
		}
	}
	enough = true
	for f, field := range d.Fields.List {
		if has[f] {
			score++
		} else if !field.Optional && !field.Sparse {
			enough = false
		}
	}
	return score, enough && score > 0
}

// members goes through an object, and returns its keys.
func (d *Decoder) members(depth int, candidates *[]candidate) (keys []string, err error) {
	d.at++
	for {
		c, err := d.peek()
		switch {
		case err != nil:
			return nil, err
		case c == '}':
			d.at++
			return keys, nil
		case len(keys) == catalog.MaxColumns && depth > 1, len(*candidates) > catalog.MaxColumns:
			return keys, d.skip(frame{depth: 1})
		case len(keys) == catalog.MaxColumns:
			return nil, record.ErrTooWide
		case len(keys) > 0:
			if err := d.expect(','); err != nil {
				return nil, err
			}
		}
		key, err := d.member(depth, candidates)
		if err != nil {
			return nil, err
		}
		keys = append(keys, key)
	}
}

func (d *Decoder) member(depth int, candidates *[]candidate) (key string, err error) {
	if c, err := d.peek(); err != nil {
		return "", err
	} else if c != '"' {
		return "", d.unexpected("a key in quotes")
	}
	quoted, _, err := d.value()
	if err != nil {
		return "", err
	}
	key = unquote(quoted[:min(len(quoted), 1024)])
	if err := d.expect(':'); err != nil {
		return "", err
	}
	switch c, err := d.peek(); {
	case err != nil:
		return "", err
	case c == '[':
		return key, d.consider(key, candidates)
	case c == '{' && depth < wrapperDepth:
		_, err := d.members(depth+1, candidates)
		return key, err
	}
	return key, d.skip(frame{})
}

// consider passes an array, and makes it a candidate if it is empty or starts with an object.
func (d *Decoder) consider(key string, candidates *[]candidate) error {
	found := candidate{key: key, offset: d.dropped + int64(d.at)}
	d.at++
	c, err := d.peek()
	if err != nil {
		return err
	}
	if found.empty = c == ']'; c == '{' {
		first, _, err := d.value()
		if err != nil {
			return err
		}
		if json.Valid(first) {
			found.score, found.enough = d.score(keysOf(first))
		}
	}
	if found.empty || c == '{' {
		*candidates = append(*candidates, found)
	}
	return d.skip(frame{depth: 1})
}

// keysOf returns the first keys of a valid object.
func keysOf(object []byte) []string {
	var keys []string
	for at := skipSpace(object, 1); object[at] != '}' && len(keys) < catalog.MaxColumns; {
		key, start := memberAt(object, at)
		keys, at = append(keys, unquote(key)), nextItem(object, endOf(object, start))
	}
	return keys
}
