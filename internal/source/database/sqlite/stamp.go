package sqlite

import (
	"fmt"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/source/database"
)

// restTime is how old a file's last change must be for the next to have another time, on any file system.
const restTime = 2 * time.Second

// stamp is taken without opening the file: to close it would drop this process's locks on it.
type stamp struct {
	inode                   uint64
	size, modified, changed int64
}

func stampOf(path string) stamp {
	var s unix.Stat_t
	if unix.Stat(path, &s) != nil {
		return stamp{}
	}
	return stamp{inode: s.Ino, size: s.Size, modified: s.Mtim.Nano(), changed: s.Ctim.Nano()}
}

// restingStamp is the file's stamp, if that stands for all that a snapshot which has just begun can see.
func (c *conn) restingStamp() string {
	real, err := filepath.EvalSymlinks(c.path)
	if err != nil || stampOf(real+"-wal").size > 0 {
		return ""
	}
	if now := stampOf(real); now != c.file || now == (stamp{}) || time.Since(time.Unix(0, now.changed)) < restTime {
		return ""
	}
	return fmt.Sprint(c.file)
}

// Stamp says nothing of a view, whose rows may follow the clock.
func (s *snapshot) Stamp(table *database.Table) string {
	if s.views[table.Name] {
		return ""
	}
	return s.stamp
}
