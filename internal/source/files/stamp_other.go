//go:build !linux && !darwin

package files

import (
	"io/fs"
	"os"
)

func stampOf(info fs.FileInfo) stamp {
	modified := info.ModTime().UnixNano()
	return stamp{size: info.Size(), modified: modified, changed: modified}
}

func birthOf(*os.File) int64 { return 0 }
