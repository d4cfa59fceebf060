// Package sqlite reads SQLite files, and never writes to them.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/mattn/go-sqlite3"

	"github.com/bulkhead/bulkhead/internal/source/database"
)

// Scheme starts the URL of a SQLite file.
const Scheme = "sqlite:"

type conn struct {
	path  string
	file  stamp           // when it was opened
	views map[string]bool // among the tables that were described
	guest guest
	db    *sql.DB
	*sql.Conn
}

// Connect opens a file for reading. It waits for a writer's lock as long as for a silent server.
func Connect(ctx context.Context, o database.Options) (database.Conn, error) {
	return connect(ctx, o, isAnothers(strings.TrimPrefix(string(o.URL), Scheme)))
}

func connect(ctx context.Context, o database.Options, asGuest bool) (_ database.Conn, err error) {
	c := &conn{path: strings.TrimPrefix(string(o.URL), Scheme), views: map[string]bool{}}
	switch info, err := os.Stat(c.path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("the database %s is not there; put it back, or correct its path", c.path)
	case err != nil:
		return nil, fmt.Errorf("the database cannot be opened: %w; check its permissions", err)
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("the database %s is not a file; correct its path", c.path)
	}
	wait := min(o.Timeout.Milliseconds(), math.MaxInt32)
	if o.Timeout == 0 {
		wait = math.MaxInt32
	}
	defer func() {
		if err != nil {
			c.guest.leave()
		}
	}()
	if asGuest {
		if err := c.guest.enter(ctx, c.path, time.Duration(wait)*time.Millisecond); err != nil {
			return nil, err
		}
	}
	c.file = stampOf(c.path)
	name := fmt.Sprintf("file:%s?mode=ro&immutable=%t&_query_only=1&_mutex=no&_busy_timeout=%d", url.PathEscape(c.path), c.guest.frozen, wait)
	if c.db, err = sql.Open("sqlite3", name); err != nil {
		return nil, c.explain(err)
	}
	if c.Conn, err = c.db.Conn(ctx); err != nil {
		return nil, errors.Join(c.explain(err), c.db.Close())
	}
	if err := c.touch(ctx); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// touch reads from the file, which in a transaction fixes what it sees.
func (c *conn) touch(ctx context.Context) error {
	var n int
	return c.explain(c.QueryRowContext(ctx, "SELECT count(*) FROM sqlite_schema").Scan(&n))
}

func (c *conn) Close() error {
	defer c.guest.leave()
	return errors.Join(c.Conn.Close(), c.db.Close())
}

func errLocked(path string) error {
	return database.Transient(fmt.Errorf("another program keeps %s locked; let it finish, raise timeout, or run PRAGMA journal_mode=WAL there", path))
}

// explain is given the outcome of every read, also of one that went well.
func (c *conn) explain(err error) error {
	if c.guest.frozen && stampOf(c.path) != c.file {
		return database.Transient(fmt.Errorf("%s was written while it was being read; load again", c.path))
	}
	cause, ok := errors.AsType[sqlite3.Error](err)
	if !ok {
		return err
	}
	switch cause.Code {
	case sqlite3.ErrBusy, sqlite3.ErrLocked, sqlite3.ErrProtocol:
		return errLocked(c.path)
	case sqlite3.ErrNotADB, sqlite3.ErrCorrupt:
		return fmt.Errorf("%s cannot be read: %w; send a sound SQLite file, such as VACUUM INTO makes", c.path, err)
	case sqlite3.ErrCantOpen, sqlite3.ErrReadonly, sqlite3.ErrPerm:
		return fmt.Errorf("%s cannot be opened: %w; check its permissions, and those of its folder", c.path, err)
	}
	return err
}

// each runs a query, and calls row after scanning each of its rows into the targets.
func (c *conn) each(ctx context.Context, query string, args, targets []any, row func() error) error {
	rows, err := c.QueryContext(ctx, query, args...)
	if err != nil {
		return c.explain(err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		if err := row(); err != nil {
			return err
		}
	}
	return c.explain(rows.Err())
}

// quote uses backticks, since SQLite takes a name in double quotes for text if no column has it.
func quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }
