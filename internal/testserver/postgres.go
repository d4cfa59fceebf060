package testserver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	osuser "os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"
)

// A killed process loses nothing that it wrote, so the server need not wait for the disk.
var postgresSettings = []string{
	"listen_addresses=127.0.0.1", "unix_socket_directories=",
	"wal_level=logical", "max_replication_slots=64", "max_wal_senders=64", "max_connections=200",
	"fsync=off", "full_page_writes=off", "wal_writer_delay=10ms", "timezone=UTC",
}

type postgres struct{ bin string }

func findPostgres() (program, error) {
	if path, err := exec.LookPath("initdb"); err == nil {
		path, err = filepath.EvalSymlinks(path)
		return postgres{filepath.Dir(path)}, err
	}
	paths, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(paths) == 0 {
		return nil, &MissingError{Engine: Postgres}
	}
	return postgres{filepath.Dir(slices.Max(paths))}, nil
}

// PostgresTool gives the path of a program that comes with PostgreSQL, such as psql.
func PostgresTool(name string) (string, error) {
	p, err := findPostgres()
	if err != nil {
		return "", err
	}
	return filepath.Join(p.(postgres).bin, name), nil
}

// account is nobody in place of root, which PostgreSQL refuses to run as.
func (postgres) account() (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	nobody, err := osuser.Lookup("nobody")
	if err != nil {
		return nil, err
	}
	var account syscall.Credential
	_, err = fmt.Sscan(nobody.Uid+" "+nobody.Gid, &account.Uid, &account.Gid)
	return &account, err
}

func (p postgres) initialize(dir string) (*exec.Cmd, error) {
	passwordFile := filepath.Join(dir, "password")
	cmd := exec.Command(filepath.Join(p.bin, "initdb"), "--pgdata", filepath.Join(dir, "data"), "--no-sync",
		"--username", user, "--pwfile", passwordFile, "--auth", "password", "--encoding", "UTF8", "--locale", "C")
	return cmd, os.WriteFile(passwordFile, []byte(Password), 0o644)
}

func (p postgres) serve(dir string, port int, settings []string) *exec.Cmd {
	// In a file, unlike on the command line, they give way to ALTER SYSTEM.
	lines := slices.Concat(postgresSettings, settings)
	for i, setting := range lines {
		name, value, _ := strings.Cut(setting, "=")
		lines[i] = name + " = '" + value + "'\n"
	}
	file := filepath.Join(dir, "postgresql.conf")
	cmd := exec.Command(filepath.Join(p.bin, "postgres"), "-D", filepath.Join(dir, "data"), "-p", strconv.Itoa(port), "-c", "config_file="+file)
	cmd.Err = errors.Join(cmd.Err, os.WriteFile(file, []byte(strings.Join(lines, "")), 0o644))
	return cmd
}

// signals gives SIGQUIT for a crash: unlike SIGKILL, it also ends the server's children.
func (postgres) signals() (stop, crash syscall.Signal) { return syscall.SIGINT, syscall.SIGQUIT }

func (postgres) url(address, database string) string {
	return fmt.Sprintf("postgres://%s:%s@%s/%s?sslmode=disable", user, Password, address, database)
}

func (p postgres) connect(ctx context.Context, address, database string) (connection, error) {
	if database == "" {
		database = "postgres"
	}
	conn, err := pgconn.Connect(ctx, p.url(address, database))
	return postgresConnection{conn}, err
}

// drop ends the senders first, since a slot in use keeps its database from being dropped.
func (postgres) drop(ctx context.Context, admin connection, database string) error {
	_, err := admin.query(ctx, "select pg_terminate_backend(active_pid, 10000) from pg_replication_slots where database = '"+database+"'")
	if err != nil {
		return err
	}
	_, err = admin.query(ctx, "drop database if exists "+database+" with (force)")
	return err
}

type postgresConnection struct{ conn *pgconn.PgConn }

// query also takes several statements at once, and gives the rows of all.
func (c postgresConnection) query(ctx context.Context, statement string) ([][]string, error) {
	results, err := c.conn.Exec(ctx, statement).ReadAll()
	var rows [][]string
	for _, result := range results {
		for _, cells := range result.Rows {
			row := make([]string, len(cells))
			for i, cell := range cells {
				if row[i] = string(cell); cell == nil {
					row[i] = Null
				}
			}
			rows = append(rows, row)
		}
	}
	return rows, err
}

func (c postgresConnection) close() { c.conn.Close(context.Background()) }
