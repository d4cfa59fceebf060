package database

import (
	"encoding/json"
	"time"

	"github.com/bulkhead/bulkhead/internal/source"
	"github.com/bulkhead/bulkhead/internal/source/database/inbox"
)

const markFormat = 1

// mark is the stored record of a unit's last read. It commits with the rows.
type mark struct {
	Format     int    `json:"database"`
	Definition string `json:"definition"` // its binding's

	// The last read took the rows whose cursor is at or past From, or all. Their text had this size and digest.
	From   string `json:"from,omitempty"`
	Bytes  int64  `json:"bytes,omitempty"`
	Digest string `json:"digest,omitempty"`
	Stamp  string `json:"stamp,omitempty"` // from a Stamper

	Highest    string    `json:"highest,omitempty"`
	Reconciled time.Time `json:"reconciled,omitzero"`

	Point    inbox.Point `json:"point,omitzero"`
	Follower string      `json:"follower,omitempty"` // the name under which the log was followed
}

// markOf returns what is known of a unit. A mark that cannot be used is empty, so that the unit is read whole.
func markOf(request source.Request, unit source.Unit) mark {
	for _, k := range request.Known {
		var m mark
		if k.Name == unit.Name && k.Part == unit.Part && !k.Gone && !k.Reread && json.Unmarshal(k.Mark, &m) == nil && m.Format == markFormat {
			return m
		}
	}
	return mark{}
}

// sameRows reports whether two reads chose rows alike, and found the same.
func (m mark) sameRows(other mark) bool {
	return m.Definition == other.Definition && m.From == other.From && m.Digest == other.Digest
}
