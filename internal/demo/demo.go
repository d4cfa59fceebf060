// Package demo makes a sample project: 90 institutions that send students and
// exams on two days, with a few faults on the second. All of its data is synthetic.
package demo

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// Institutions is how many tenants the project has.
const Institutions = 90

const (
	configName = "bulkhead.yaml"
	dropFolder = "incoming"
	markerName = ".bulkhead-demo"
	markerText = "bulkhead demo made this folder, and starts it afresh each time it runs here.\n"
)

//go:embed bulkhead.yaml
var configText string

// Project is a sample project on disk.
type Project struct {
	folder string
	today  time.Time
}

// OccupiedError says that a folder holds something that the demo did not make.
type OccupiedError struct{ Folder, Entry string }

func (e *OccupiedError) Error() string {
	return fmt.Sprintf("%s holds %s, which is not part of a demo, so nothing was written; name a new or empty folder", e.Folder, e.Entry)
}

// Create makes the project, with the first day's files and no warehouse. The folder
// must be new, empty, or an earlier demo.
func Create(folder string, today time.Time) (*Project, error) {
	p := &Project{folder, today}
	files := p.files(firstDay)
	if err := p.checkOwn(files); err != nil {
		return nil, err
	}
	// The marker goes first, so that an interrupted run can be repeated.
	if err := p.write(map[string]string{markerName: markerText}); err != nil {
		return nil, err
	}
	for _, name := range []string{"warehouse.duckdb.wal", "warehouse.duckdb"} {
		if err := os.Remove(filepath.Join(folder, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	files[configName] = configText
	return p, p.write(files)
}

// Config is the path of the project's configuration.
func (p *Project) Config() string { return filepath.Join(p.folder, configName) }

// NextDay replaces the files with the second day's.
func (p *Project) NextDay() error { return p.write(p.files(secondDay)) }

// checkOwn refuses a folder that is no demo, and a demo that has been given data of someone's own.
func (p *Project) checkOwn(files map[string]string) error {
	entries, err := os.ReadDir(p.folder)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(entries) == 0 {
		return nil
	}
	if err != nil {
		return fmt.Errorf("cannot make the demo there: %w", err)
	}
	if _, err := os.Stat(filepath.Join(p.folder, markerName)); err != nil {
		return &OccupiedError{p.folder, entries[0].Name()}
	}
	err = fs.WalkDir(os.DirFS(p.folder), dropFolder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if _, own := files[path]; !own && !entry.IsDir() && filepath.Ext(path) == ".csv" {
			return &OccupiedError{p.folder, path}
		}
		return nil
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// write stays inside the folder, even if a link in it leads elsewhere.
func (p *Project) write(files map[string]string) error {
	if err := os.MkdirAll(p.folder, 0o750); err != nil {
		return err
	}
	root, err := os.OpenRoot(p.folder)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, text := range files {
		if err := root.MkdirAll(filepath.Dir(name), 0o750); err != nil {
			return err
		}
		if err := root.WriteFile(name, []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}
