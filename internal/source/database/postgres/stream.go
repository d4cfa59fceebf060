package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/bulkhead/bulkhead/internal/source/database"
)

// place is the At of a position: the end of a commit, with enough to know that
// commit again. The place where a slot starts has only the end.
type place struct {
	end, start pglogrepl.LSN
	micros     int64
}

func placeOf(commit *pglogrepl.CommitMessage) place {
	return place{commit.TransactionEndLSN, commit.CommitLSN, commit.CommitTime.UnixMicro()}
}

func (p place) String() string { return fmt.Sprintf("%s %d %d", p.end, uint64(p.start), p.micros) }

func parsePlace(text string) (p place, err error) {
	end, commit, isCommit := strings.Cut(text, " ")
	if p.end, err = pglogrepl.ParseLSN(end); err == nil && isCommit {
		_, err = fmt.Sscan(commit, (*uint64)(&p.start), &p.micros)
	}
	if err != nil {
		return p, fmt.Errorf("%q is not a position in PostgreSQL's log: %w", text, err)
	}
	return p, nil
}

// mark commits a message to the log, and gives its place. The commit flushes all earlier
// ones, asynchronous ones too, and makes even an idle server send something past them.
func (s *session) mark(ctx context.Context) (pglogrepl.LSN, error) {
	text, err := s.value(ctx, "select pg_logical_emit_message(true, 'bulkhead', ''::text)")
	if err != nil {
		return 0, err
	}
	return pglogrepl.ParseLSN(text)
}

// startStream asks for the transactions that commit at or after a place. Under the first
// version of the protocol the server sends each whole, and only once it has committed.
func (l *changeLog) startStream(ctx context.Context, sender *session, from pglogrepl.LSN) error {
	if err := sender.freeSlot(ctx, l.slot); err != nil {
		return err
	}
	options := pglogrepl.StartReplicationOptions{
		Mode:       pglogrepl.LogicalReplication,
		PluginArgs: []string{"proto_version '1'", "messages 'true'", "publication_names '" + identifier(sender.options.Name) + "'"},
	}
	return streamError(ctx, pglogrepl.StartReplication(ctx, sender.pg, identifier(l.slot), from, options))
}

// streamError is always transient: if the slot or the publication is at fault, the next attempt replaces it.
func streamError(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	return database.Transient(cmp.Or(ctx.Err(), classify(err)))
}

// read gives each of pgoutput's messages to take, until that is done. It acknowledges nothing.
func read(ctx context.Context, sender *session, take func([]byte) (done bool, _ error)) error {
	// This costs less than having pgx watch the context for each message.
	defer context.AfterFunc(ctx, func() { sender.pg.Conn().Close() })()
	for {
		message, err := receive(sender.pg)
		if err != nil {
			return streamError(ctx, err)
		}
		if len(message) > 0 {
			if done, err := take(message); done || err != nil {
				return err
			}
		}
	}
}

var errStreamEnded = errors.New("the server ended the stream")

// receive gives the next message of pgoutput, or nil if something else came.
func receive(pg *pgconn.PgConn) ([]byte, error) {
	received, err := pg.ReceiveMessage(context.Background())
	switch received := received.(type) {
	case *pgproto3.ErrorResponse:
		return nil, pgconn.ErrorResponseToPgError(received)
	case *pgproto3.CopyDone, *pgproto3.CommandComplete:
		return nil, errStreamEnded
	case *pgproto3.CopyData:
		switch data := received.Data; {
		case len(data) == 0:
		case data[0] == pglogrepl.XLogDataByteID:
			logged, err := pglogrepl.ParseXLogData(data[1:])
			return logged.WALData, err
		case data[0] == pglogrepl.PrimaryKeepaliveMessageByteID:
			keepalive, err := pglogrepl.ParsePrimaryKeepaliveMessage(data[1:])
			if err != nil || !keepalive.ReplyRequested {
				return nil, err
			}
			return nil, pglogrepl.SendStandbyStatusUpdate(context.Background(), pg, pglogrepl.StandbyStatusUpdate{})
		}
	}
	return nil, err
}

// hasCommit reports whether the log has the very commit that a place was taken from.
func (l *changeLog) hasCommit(ctx context.Context, at place) (found bool, _ error) {
	if at.start == 0 {
		return false, nil
	}
	sender, err := l.sender(ctx)
	if err != nil {
		return false, err
	}
	defer sender.Close()
	if _, err := sender.mark(ctx); err != nil {
		return false, err
	}
	if err := l.startStream(ctx, sender, at.start); err != nil {
		return false, err
	}
	err = read(ctx, sender, func(message []byte) (bool, error) {
		if pglogrepl.MessageType(message[0]) != pglogrepl.MessageTypeCommit {
			return false, nil
		}
		var commit pglogrepl.CommitMessage
		err := commit.Decode(message[1:])
		found = err == nil && placeOf(&commit) == at
		return true, err
	})
	return found, err
}
