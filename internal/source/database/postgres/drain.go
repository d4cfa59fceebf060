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
	// relations is the stream's.
	relations map[uint32]*pglogrepl.RelationMessage
	// at is the place of the last commit.
	at string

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
	// A stream is kept only from the second drain of the same tables on. One that has decoded a transaction
	// from before a table was published may take it for unpublished ever after, unless the server is a recent one.
	versions := versionsOf(tables)
	steady := l.conn.drained == progress{after, versions} && l.conn.Idle()
	l.conn.drained = progress{}
	s, started, err := l.resume(ctx, steady)
	if err != nil {
		return err
	}
	keep := false
	defer func() {
		if keep {
			l.conn.kept.Put(s, s.options.Timeout)
		} else {
			s.Close()
		}
	}()
	d := &drain{conn: l.conn, sink: sink, routes: map[uint32][]*route{}, relations: s.relations}
	asked := l.conn.session
	if !l.conn.Idle() {
		asked = s.session
	}
	if err = d.begin(ctx, asked, l.slot, at, tables); err == nil && !started {
		err = l.startStream(ctx, s.session, at.end)
	}
	if err == nil {
		err = read(ctx, s.session, func(message []byte) (bool, error) { return d.take(ctx, message) })
	}
	if err == nil && !l.unsettled && len(d.altered) == 0 {
		l.conn.drained, keep = progress{database.Position{Server: after.Server, At: d.at}, versions}, steady
	}
	return err
}

// begin commits the marker, and finds how the tables then are. The session must have no transaction.
func (d *drain) begin(ctx context.Context, s *session, slot string, at place, tables []*database.Table) (err error) {
	if _, usable, err := s.confirmed(ctx, slot, at.end); !usable {
		return cmp.Or(err, database.Transient(fmt.Errorf("replication slot %s no longer has the log from %s on", slot, at.end)))
	}
	if d.until, err = s.mark(ctx); err != nil {
		return err
	}
	if d.visible, err = s.visible(ctx); err != nil {
		return err
	}
	relations, err := s.current(ctx, tables)
	if err != nil {
		return err
	}
	for _, table := range tables {
		d.follow(table, relations[table])
	}
	return nil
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
		if message := d.relations[l.OID]; message != nil {
			to.learn(message)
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
	d.relations[message.RelationID] = &message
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
	d.at = placeOf(&commit).String()
	return last, d.sink.Commit(database.Commit{At: d.at, ID: uint64(d.transaction)})
}
