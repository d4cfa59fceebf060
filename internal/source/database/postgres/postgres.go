// Package postgres is the driver for PostgreSQL.
//
// Tables are read by COPY in one repeatable-read transaction, and the log by
// logical replication with pgoutput. Both print values by the same functions of
// the server, so under the same settings they give the same text.
package postgres

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/bulkhead/bulkhead/internal/source/database"
)

// readBufferBytes saves system calls: pgx alone reads 8 KiB at a time.
const readBufferBytes = 256 << 10

// conn is a database.Reusable and a database.Logger.
type conn struct {
	*session
	config *pgconn.Config
	// zone is the server's own time zone, which a read replaces with UTC.
	zone string
	// system names the server and the database, once the log has been asked for.
	system  string
	drained progress
	// kept has the stream of the last drain, which stands where that ended.
	kept database.Shelf[*stream]
}

// Connect is the database.Driver for postgres:// URLs.
func Connect(ctx context.Context, options database.Options) (database.Conn, error) {
	config, err := parseURL(string(options.URL))
	if err != nil {
		return nil, err
	}
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		return database.Dial(ctx, options.Timeout, network, address)
	}
	config.BuildFrontend = func(r io.Reader, w io.Writer) *pgproto3.Frontend {
		return pgproto3.NewFrontend(bufio.NewReaderSize(r, readBufferBytes), w)
	}
	config.RuntimeParams["client_encoding"] = "UTF8"
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "bulkhead"
	}
	s, err := dial(ctx, config, options)
	if err != nil {
		return nil, err
	}
	return &conn{session: s, config: config, zone: s.pg.ParameterStatus("TimeZone")}, nil
}

var errBadURL = errors.New("the URL cannot be read; write it as postgres://user:password@host:5432/name, " +
	"with any of @ / ? # % in a name or password percent-encoded (%40 for @)")

// parseURL never quotes the URL: in a faulty one, any part may be the password.
func parseURL(url string) (*pgconn.Config, error) {
	// pgx would take any other spelling of the scheme for a list of settings.
	_, rest, ok := strings.Cut(url, "://")
	if !ok {
		return nil, errBadURL
	}
	config, err := pgconn.ParseConfig("postgres://" + rest)
	if file, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("a file that the URL names cannot be read: %w", file)
	}
	if err != nil {
		return nil, errBadURL
	}
	// A bare @ or / in a password makes the rest of it a host or a database, which errors would show.
	rest, _, _ = strings.Cut(rest, "?")
	_, path, _ := strings.Cut(rest, "/")
	if strings.Contains(config.Host, "@") || strings.Contains(path, "@") {
		return nil, errBadURL
	}
	return config, nil
}
