package files

import (
	"io/fs"
	"os"
	"syscall"
)

func stampOf(info fs.FileInfo) stamp {
	s := stamp{size: info.Size(), modified: info.ModTime().UnixNano()}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		s.changed, s.inode = stat.Ctimespec.Nano(), stat.Ino
	}
	return s
}

// birthOf returns when a file was made, or 0 if the file system does not say.
func birthOf(f *os.File) int64 {
	var stat syscall.Stat_t
	if err := syscall.Fstat(int(f.Fd()), &stat); err != nil {
		return 0
	}
	return stat.Birthtimespec.Nano()
}
