package postgres

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pglogrepl"

	"github.com/bulkhead/bulkhead/internal/source/database"
)

// drain turns pgoutput's messages into a sink's changes and commits.
type drain struct {
	conn *conn
	sink database.Sink
	// until is the marker's place. The first commit past it is the last.
	until pglogrepl.LSN
	// visible is from just after the marker.
	visible visibility
	// altered has the tables that are no longer as they were described.
	altered []*database.Table
	// routes has, for each leaf, the tables that it is part of.
	routes map[uint32][]*route

	transaction uint32
	reset       []*database.Table // in this transaction
	row         rowMessage
	change      database.Change
}

func (l *changeLog) Drain(ctx context.Context, after database.Position, tables []*database.Table, sink database.Sink) error {
	at, err := parsePlace(after.At)
	if err != nil {
		return err
	}
	sender, err := l.sender(ctx)
	if err != nil {
		return err
	}
	defer sender.Close()
	if _, usable, err := sender.confirmed(ctx, l.slot, at.end); !usable {
		return cmp.Or(err, database.Transient(fmt.Errorf("replication slot %s no longer has the log from %s on", l.slot, at.end)))
	}
	d := &drain{conn: l.conn, sink: sink, routes: map[uint32][]*route{}}
	if d.until, err = sender.mark(ctx); err != nil {
		return err
	}
	if d.visible, err = sender.visible(ctx); err != nil {
		return err
	}
	relations, err := sender.current(ctx, tables)
	if err != nil {
		return err
	}
	for _, table := range tables {
		d.follow(table, relations[table])
	}
	return l.stream(ctx, sender, at.end, func(message []byte) (bool, error) { return d.take(ctx, message) })
}

// follow makes the routes to a table, from its relation as it now is, or nil if it is gone.
func (d *drain) follow(table *database.Table, r *relation) {
	altered := r == nil || !strings.HasPrefix(table.Version, r.shape())
	if altered || slices.ContainsFunc(r.Leaves, func(l leaf) bool { return l.Membership == 0 }) {
		d.altered = append(d.altered, table)
	}
	if r == nil {
		return
	}
	for _, l := range r.Leaves {
		to := &route{table: table}
		if !altered {
			to.columns, to.inherits = r.Columns, r.Kind == "r" && l.OID != r.OID
		}
		d.routes[l.OID] = append(d.routes[l.OID], to)
	}
}

func (d *drain) take(ctx context.Context, message []byte) (done bool, err error) {
	switch kind, body := pglogrepl.MessageType(message[0]), message[1:]; kind {
	case pglogrepl.MessageTypeInsert:
		return false, d.takeRow(database.Insert, body)
	case pglogrepl.MessageTypeUpdate:
		return false, d.takeRow(database.Update, body)
	case pglogrepl.MessageTypeDelete:
		return false, d.takeRow(database.Delete, body)
	case pglogrepl.MessageTypeBegin:
		var begin pglogrepl.BeginMessage
		err = begin.Decode(body)
		d.transaction, d.reset = begin.Xid, d.reset[:0]
		return false, err
	case pglogrepl.MessageTypeCommit:
		return d.takeCommit(ctx, body)
	case pglogrepl.MessageTypeRelation:
		return false, d.takeRelation(body)
	case pglogrepl.MessageTypeTruncate:
		return false, d.takeTruncate(body)
	case pglogrepl.MessageTypeType, pglogrepl.MessageTypeOrigin, pglogrepl.MessageTypeMessage:
		return false, nil
	default:
		return false, fmt.Errorf("the log has a message of the unknown kind %q", message[0])
	}
}

func (d *drain) takeRelation(body []byte) error {
	var message pglogrepl.RelationMessage
	if err := message.Decode(body); err != nil {
		return err
	}
	for _, to := range d.routes[message.RelationID] {
		to.learn(&message)
	}
	return nil
}

func (d *drain) takeRow(op database.Op, body []byte) error {
	if err := d.row.decode(body); err != nil {
		return err
	}
	for _, to := range d.routes[d.row.relation] {
		var err error
		if d.change.Op = op; to.fill(&d.change, &d.row) {
			err = d.sink.Change(&d.change)
		} else {
			err = d.resetTable(to.table)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *drain) takeTruncate(body []byte) error {
	var message pglogrepl.TruncateMessage
	if err := message.Decode(body); err != nil {
		return err
	}
	for _, oid := range message.RelationIDs {
		for _, to := range d.routes[oid] {
			if err := d.resetTable(to.table); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *drain) resetTable(table *database.Table) error {
	if slices.Contains(d.reset, table) {
		return nil
	}
	d.reset = append(d.reset, table)
	return d.sink.Change(&database.Change{Table: table, Op: database.Reset})
}

func (d *drain) takeCommit(ctx context.Context, body []byte) (last bool, _ error) {
	var commit pglogrepl.CommitMessage
	if err := commit.Decode(body); err != nil {
		return false, err
	}
	// A commit is in the log before snapshots see it: for long, if it awaits a standby.
	// Were it passed on now, a later read of the whole table would undo it.
	if !d.visible.sees(d.transaction) {
		if err := d.conn.awaitEnd(ctx, d.transaction); err != nil {
			return false, err
		}
	}
	if last = commit.CommitLSN >= d.until; last {
		for _, table := range d.altered {
			if err := d.resetTable(table); err != nil {
				return false, err
			}
		}
	}
	return last, d.sink.Commit(database.Commit{At: placeOf(&commit).String(), ID: uint64(d.transaction)})
}
