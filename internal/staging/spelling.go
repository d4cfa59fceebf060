package staging

import (
	"encoding/binary"
	"fmt"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/engine"
	"github.com/bulkhead/bulkhead/internal/source"
)

// A row's spelling is three fields for each odd cell: its column's name, its
// text, and why it could not be read. The name "" stands for a line that could
// not be split. In the spool a spelling follows its row's id, and is a field itself.

// spelled is one cell of a spelling.
type spelled struct{ text, why string }

func decodeSpelling(data []byte) (map[string]spelled, error) {
	cells := map[string]spelled{}
	for len(data) > 0 {
		var fields [3][]byte
		for i := range fields {
			var err error
			if fields[i], data, err = cutField(data); err != nil {
				return nil, err
			}
		}
		cells[string(fields[0])] = spelled{string(fields[1]), string(fields[2])}
	}
	return cells, nil
}

// speller turns a batch's odd cells into spellings and unread$ labels.
type speller struct {
	columns []column
	labels  *labels

	cursors      []oddCursor
	out, row, by []byte
}

type oddCursor struct {
	name string
	rest []source.Odd
}

// spell fills unread, and returns what to spool.
func (s *speller) spell(b *source.Batch, ids []int64, unread []label) []byte {
	clear(unread)
	s.out, s.cursors = s.out[:0], s.cursors[:0]
	for i := range b.Columns {
		if odd := b.Columns[i].Odd; len(odd) > 0 {
			s.cursors = append(s.cursors, oddCursor{s.columns[i].Name, odd})
		}
	}
	broken := b.Broken
	if len(s.cursors) == 0 && len(broken) == 0 {
		return nil
	}
	for row, id := range ids {
		s.row, s.by = s.row[:0], s.by[:0]
		if len(broken) > 0 && int(broken[0].Row) == row {
			s.add("", b.At(broken[0].Text), broken[0].Why)
			s.breaks(catalog.RuleFormat, "")
			broken = broken[1:]
		}
		for i := range s.cursors {
			if c := &s.cursors[i]; len(c.rest) > 0 && int(c.rest[0].Row) == row {
				s.add(c.name, b.At(c.rest[0].Text), c.rest[0].Why)
				if c.rest[0].Why != "" {
					s.breaks(catalog.RuleType, c.name)
				}
				c.rest = c.rest[1:]
			}
		}
		if len(s.row) > 0 {
			s.out = appendField(binary.LittleEndian.AppendUint64(s.out, uint64(id)), s.row)
		}
		if len(s.by) > 0 {
			unread[row] = s.labels.numberBytes(s.by[len(ruleSeparator):])
		}
	}
	return s.out
}

func (s *speller) add(name string, text []byte, why string) {
	s.row = appendField(appendField(appendField(s.row, name), text), why)
}

func (s *speller) breaks(rule, column string) {
	s.by = append(append(append(s.by, ruleSeparator...), rule...), column...)
}

// keepSpellings stores the spellings of the rows just read that break some rule.
func (w *Work) keepSpellings(t *table) {
	var units []int32
	var blocks []spooledBlock
	for _, r := range t.intake.readings {
		if len(r.spooled) > 0 {
			units = append(units, r.unitID)
		}
		for _, e := range r.spooled {
			blocks = append(blocks, spooledBlock{e, r.unitID})
		}
	}
	if len(units) == 0 {
		return
	}
	faulty := idSet{}
	w.drain("find_faulty", []vars{{"units": engine.Numbers(units)}, t.vars}, func(c [][]int64) {
		for _, id := range c[0] {
			faulty.add(id)
		}
	})
	if len(faulty) == 0 {
		return
	}
	queue := make(chan spooledBlock, len(blocks))
	for _, block := range blocks {
		queue <- block
	}
	close(queue)
	w.exec("write_spellings", vars{"spellings": w.offer(&engine.Feed{
		Columns: []engine.Column{integerColumn("unit$"), bigintColumn("id$"), {Name: "cells$", Type: catalog.Type{Kind: catalog.Blob}}},
		Threads: threads(),
		Start:   func() engine.Producer { return w.spool.pick(queue, faulty) },
	})})
}

type spooledBlock struct {
	extent
	unit int32
}

// pick produces the spellings of the wanted rows. A block has at most one batch's.
func (s *spool) pick(blocks <-chan spooledBlock, wanted idSet) engine.Producer {
	cells := source.Vector{Null: make([]bool, source.BatchRows)}
	var units []int32
	var ids []int64
	return func(chunk *engine.Chunk) (int, error) {
		for block := range blocks {
			data, err := s.read(block.extent)
			units, ids, cells.Spans = units[:0], ids[:0], cells.Spans[:0]
			for rest := data; err == nil && len(rest) > 0; {
				id := int64(binary.LittleEndian.Uint64(rest))
				var spelling []byte
				if spelling, rest, err = cutField(rest[8:]); wanted.has(id) {
					units, ids = append(units, block.unit), append(ids, id)
					start := len(data) - len(rest) - len(spelling)
					cells.Spans = append(cells.Spans, source.Span{Start: uint32(start), Len: uint32(len(spelling))})
				}
			}
			if err != nil {
				return 0, fmt.Errorf("read the temporary file: %w", err)
			}
			if len(ids) > 0 {
				chunk.SetIntegers(0, units)
				chunk.SetBigints(1, ids)
				chunk.SetVector(2, &cells, data, len(ids))
				return len(ids), nil
			}
		}
		return 0, nil
	}
}
