package mysql

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	protocol "github.com/go-mysql-org/go-mysql/mysql"

	"github.com/bulkhead/bulkhead/internal/source/database"
)

// serverError is an error that the server sent.
type serverError struct {
	code    uint16
	message string
}

func (e *serverError) Error() string { return fmt.Sprintf("%s (error %d)", e.message, e.code) }

// Codes that the library has no names for.
const (
	codeConnectionKilled = 1927 // MariaDB
	codeIdleTooLong      = 4031 // MySQL
)

var passingCodes = []uint16{
	protocol.ER_CON_COUNT_ERROR, protocol.ER_TOO_MANY_USER_CONNECTIONS, protocol.ER_USER_LIMIT_REACHED,
	protocol.ER_OUT_OF_RESOURCES, protocol.ER_CANT_CREATE_THREAD, protocol.ER_SERVER_SHUTDOWN,
	protocol.ER_NET_READ_ERROR, protocol.ER_NET_READ_INTERRUPTED, protocol.ER_NET_ERROR_ON_WRITE, protocol.ER_NET_WRITE_INTERRUPTED,
	protocol.ER_QUERY_INTERRUPTED, codeConnectionKilled, codeIdleTooLong,
	protocol.ER_LOCK_WAIT_TIMEOUT, protocol.ER_LOCK_DEADLOCK, protocol.ER_TABLE_DEF_CHANGED,
	protocol.ER_MASTER_FATAL_ERROR_READING_BINLOG, // as when a file is purged while it is read
}

func (e *serverError) classified() error {
	if slices.Contains(passingCodes, e.code) {
		return database.Transient(e)
	}
	return e
}

func parseError(packet []byte) error {
	const codeEnd, stateEnd = 3, 9
	if len(packet) < codeEnd {
		return errNotMySQL
	}
	message := packet[codeEnd:]
	if len(packet) >= stateEnd && message[0] == '#' {
		message = packet[stateEnd:]
	}
	return (&serverError{binary.LittleEndian.Uint16(packet[1:]), string(message)}).classified()
}

func hasCode(err error, codes ...uint16) bool {
	e, ok := errors.AsType[*serverError](err)
	return ok && slices.Contains(codes, e.code)
}

func isDenied(err error) bool {
	return hasCode(err, protocol.ER_ACCESS_DENIED_ERROR, protocol.ER_DBACCESS_DENIED_ERROR,
		protocol.ER_TABLEACCESS_DENIED_ERROR, protocol.ER_COLUMNACCESS_DENIED_ERROR, protocol.ER_SPECIFIC_ACCESS_DENIED_ERROR)
}
