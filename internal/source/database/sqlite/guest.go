package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/source/database"
)

// guest is a stay in another user's file. Even to read one in WAL mode, SQLite makes
// the -wal and -shm files if they are missing, and the owner could not write to ours.
type guest struct {
	turn chan struct{}
	file *os.File
	// frozen says that the file has no log, and is read with no lock that would stop a checkpoint.
	frozen bool
}

// turns has a channel for each inode. Guests take turns, as to close a file drops all of this process's locks on it.
var turns sync.Map

// The place of SQLite's shared lock, and of the byte of its header that tells WAL mode.
const (
	sharedFirst, sharedSize = 0x40000002, 510
	readVersion, walVersion = 19, 2
)

func isAnothers(path string) bool {
	var s unix.Stat_t
	return unix.Stat(path, &s) == nil && int(s.Uid) != os.Geteuid()
}

// enter finds how to read a file without making any other. The caller calls leave, even after an error.
func (g *guest) enter(ctx context.Context, path string, wait time.Duration) error {
	shared, _ := turns.LoadOrStore(stampOf(path).inode, make(chan struct{}, 1))
	turn, _ := shared.(chan struct{})
	select {
	case turn <- struct{}{}:
		g.turn = turn
	case <-ctx.Done():
		return ctx.Err()
	}
	real, err := filepath.EvalSymlinks(path)
	if err == nil {
		g.file, err = os.Open(real)
	}
	if err != nil {
		return fmt.Errorf("the database cannot be opened: %w; check its permissions", err)
	}
	var version [1]byte
	if _, err := g.file.ReadAt(version[:], readVersion); err != nil && !errors.Is(err, io.EOF) {
		return err
	} else if version[0] != walVersion {
		return nil
	}
	if err := g.share(ctx, wait); err != nil {
		return err
	}
	switch wal := stampOf(real + "-wal"); {
	case wal != stamp{} && stampOf(real+"-shm") != stamp{}:
	case wal.size == 0:
		g.frozen = true
	default:
		return database.Transient(fmt.Errorf("%s has a -wal file but no -shm file, and one made by this user would lock its owner out; "+
			"open it once as its owner, or load as that user", path))
	}
	return nil
}

// share takes a reader's lock, so that the owner's last connection does not delete the two files.
func (g *guest) share(ctx context.Context, wait time.Duration) error {
	lock := unix.Flock_t{Type: unix.F_RDLCK, Start: sharedFirst, Len: sharedSize}
	for began := time.Now(); ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
		if err := unix.FcntlFlock(g.file.Fd(), unix.F_SETLK, &lock); !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EACCES) {
			return err
		}
		if time.Since(began) > wait {
			return errLocked(g.file.Name())
		}
	}
	return ctx.Err()
}

func (g *guest) leave() {
	if g.file != nil {
		_ = g.file.Close() // it was only read
	}
	if g.turn != nil {
		<-g.turn
	}
	*g = guest{}
}
