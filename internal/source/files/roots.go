package files

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/source/files/pattern"
	"github.com/bulkhead/bulkhead/internal/source/files/text"
)

// root is a folder in which a table's pattern is looked for.
type root struct {
	folder  string
	tenant  string // set if the folder is a tenant's own
	pattern *pattern.Pattern
}

// rootsOf returns the source's shared folder, if the table uses it, and then the tenants' own.
func rootsOf(table *catalog.Table, p *pattern.Pattern) []root {
	var roots []root
	from := table.Source
	for _, tenant := range from.Tenants {
		if tenant.Folder == "" {
			continue
		}
		r := root{folder: tenant.Folder, tenant: tenant.Name, pattern: p}
		// A tenant's own folder stands for the one that would have its name, unless it holds such a one.
		if below, ok := p.Below(from.TenantColumn); ok {
			if info, err := os.Stat(filepath.Join(r.folder, r.tenant)); err != nil || !info.IsDir() {
				r.pattern = below
			}
		}
		roots = append(roots, r)
	}
	if from.Folder != "" && (len(roots) == 0 || p.Fills(from.TenantColumn)) {
		roots = slices.Insert(roots, 0, root{folder: from.Folder, pattern: p})
	}
	return roots
}

// name gives the name of the unit at a path below the root.
func (r root) name(path string) string {
	if r.tenant != "" {
		path = r.tenant + "/" + path
	}
	return text.Printable(path)
}

func (r root) onDisk(path string) string { return filepath.Join(r.folder, filepath.FromSlash(path)) }

// takes reports whether a file on disk matches the root's pattern.
func (r root) takes(file string) bool {
	path, below := strings.CutPrefix(file, r.folder+string(filepath.Separator))
	return below && r.pattern.Matches(filepath.ToSlash(path))
}

// nearMiss is a file that is likely to have been meant for the table.
type nearMiss struct {
	root root
	path string
}

// noticeNearMisses words the first few near misses that no other table takes.
func (s *fileSource) noticeNearMisses(misses []nearMiss) []string {
	const most = 10
	if len(misses) == 0 {
		return nil
	}
	var others []root
	for _, table := range s.siblings {
		if table != s.table && table.Source != nil {
			others = append(others, rootsOf(table, pattern.Compile(table.From))...)
		}
	}
	misses = slices.DeleteFunc(misses, func(m nearMiss) bool {
		file := m.root.onDisk(m.path)
		return slices.ContainsFunc(others, func(r root) bool { return r.takes(file) })
	})
	var notices []string
	for _, m := range misses[:min(len(misses), most)] {
		notices = append(notices, fmt.Sprintf("%s was ignored, though it nearly matches %s; rename it, or change from", m.root.name(m.path), s.pattern))
	}
	if len(misses) > most {
		notices = append(notices, fmt.Sprintf("%d more files were ignored, though they nearly match %s", len(misses)-most, s.pattern))
	}
	return notices
}
