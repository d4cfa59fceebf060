package files

import (
	"cmp"
	"context"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/source"
)

// trace is what an appended file is known again by, after it has grown, been renamed or been gzipped.
type trace struct {
	Name     string `json:"name"`
	Size     int64  `json:"size"`
	Digest   string `json:"digest"`
	Gzipped  bool   `json:"gzipped,omitempty"`
	Inode    uint64 `json:"inode"`
	Born     int64  `json:"born,omitempty"` // 0 if the file system does not say
	Modified int64  `json:"modified"`
}

func (r *reader) trace() *trace {
	f := r.file
	t := &trace{
		Name: r.unit.name, Size: f.stamp.size, Digest: r.digest, Gzipped: f.gzipped,
		Inode: f.stamp.inode, Born: birthOf(f.handle), Modified: f.stamp.modified,
	}
	if t.Digest == "" {
		t.Digest = f.digest(t.Size)
	}
	return t
}

// startsWith reports whether the file starts with all that was read of the traced one.
func (f *file) startsWith(ctx context.Context, t *trace) bool {
	if t == nil || t.Digest == "" {
		return false
	}
	if _, err := f.head(ctx); err != nil {
		return false
	}
	if !f.gzipped || t.Gzipped {
		return f.digest(t.Size) == t.Digest
	}
	defer f.position.Store(0) // this pass is no progress
	content, err := f.content(ctx, 0)
	return err == nil && digestEnds(t.Size, content, func(gap int64) io.Reader {
		_, _ = io.CopyN(io.Discard, content, gap) // if it fails, the digest comes up short
		return content
	}) == t.Digest
}

var (
	rotationSuffix = regexp.MustCompile(`^([._-]\d[\dT._-]*|\.old)$`)
	rotationCount  = regexp.MustCompile(`\.\d{1,3}$`)
)

// earlierNames gives the names that a file may have had before it was rotated or gzipped.
func earlierNames(name string) []string {
	plain := strings.TrimSuffix(name, ".gz")
	var names []string
	if plain != name {
		names = append(names, plain)
	}
	ext := path.Ext(plain)
	stem := strings.TrimSuffix(plain, ext)
	for i := strings.LastIndex(plain, "/") + 2; i < len(plain); i++ {
		// What follows a digit may be the rest of a date, and so tell two days' files apart.
		if before := plain[i-1]; before >= '0' && before <= '9' && path.Ext(plain[:i]) == "" {
			continue
		}
		if rotationSuffix.MatchString(plain[i:]) {
			names = append(names, plain[:i])
		}
		if i < len(stem) && rotationSuffix.MatchString(stem[i:]) {
			names = append(names, stem[:i]+ext)
		}
	}
	if plain != name && rotationCount.MatchString(plain) { // log.1 is gzipped as it becomes log.2.gz
		names = append(names, stem+".1")
	}
	return names
}

// departed is a known file that is no longer under its name.
type departed struct {
	*source.Known
	mark  mark
	taken bool
}

// followRenames finds which of the files to be read whole are known files under other
// names, and which only have a known file's name. Without a key, nothing else
// keeps their rows from being counted twice, or from replacing archived ones.
// Listed has an entry for each of l.units. It returns the names that were carried on.
func (l *lister) followRenames(ctx context.Context, listed []source.Unit) (carried map[string]bool) {
	if !slices.ContainsFunc(listed, func(u source.Unit) bool { return u.Change == source.Whole }) {
		return nil
	}
	stays := map[string]bool{}
	for i, u := range l.units {
		known := l.known[u.name]
		stays[u.name] = known != nil && !known.Gone && (listed[i].Change != source.Whole || u.startsAsBefore(ctx))
	}
	byName, byInode := map[string][]*departed{}, map[uint64][]*departed{}
	for name, known := range l.known {
		if stays[name] {
			continue
		}
		d := &departed{Known: known, mark: decodeMark(known.Mark)}
		if t := d.mark.Trace; t != nil {
			byName[t.Name], byInode[t.Inode] = append(byName[t.Name], d), append(byInode[t.Inode], d)
		}
	}
	carried = map[string]bool{}
	// The strongest evidence has the first claim: the inode, then a rotated name, then the same name.
	for _, candidates := range []func(*unit) []*departed{
		func(u *unit) []*departed { return byInode[u.listed.inode] },
		func(u *unit) (named []*departed) {
			for _, name := range earlierNames(u.name) {
				named = append(named, byName[name]...)
			}
			return named
		},
		func(u *unit) []*departed {
			return slices.DeleteFunc(slices.Clone(byName[u.name]), func(d *departed) bool { return d.Name != u.name })
		},
	} {
		for i, u := range l.units {
			if stays[u.name] {
				continue
			}
			if d := u.predecessor(ctx, candidates(u)); d != nil {
				d.taken, carried[d.Name], stays[u.name], u.previous = true, true, true, d.mark
				if d.Name != u.name {
					listed[i].Was = d.Name
				}
			}
		}
	}
	for i, u := range l.units {
		known := l.known[u.name]
		listed[i].Anew = known != nil && !stays[u.name] && (known.Gone && u.previous.Trace != nil || carried[u.name])
	}
	return carried
}

// startsAsBefore reports whether the file starts with what was read under its name. If the
// inode is another, the known file may have been rotated away from one that starts alike.
func (u *unit) startsAsBefore(ctx context.Context) bool {
	f, err := openFile(u.path)
	if err != nil {
		return true // reading it will say why
	}
	defer f.close()
	return f.is(u.previous.Trace) && f.startsWith(ctx, u.previous.Trace)
}

// is reports whether this is the very file that was traced. A new file often gets the inode of one just removed.
func (f *file) is(t *trace) bool {
	return t != nil && t.Inode == f.stamp.inode && (t.Modified == f.stamp.modified || t.Born != 0 && t.Born == birthOf(f.handle))
}

// predecessor picks the departed file that this one is: it has its inode or an earlier name of it, and its content.
func (u *unit) predecessor(ctx context.Context, candidates []*departed) *departed {
	if len(candidates) == 0 {
		return nil
	}
	f, err := openFile(u.path)
	if err != nil {
		return nil
	}
	defer f.close()
	// Of several files that had one name, the longest that fits is the one.
	slices.SortFunc(candidates, func(a, b *departed) int {
		return cmp.Or(cmp.Compare(b.mark.Trace.Size, a.mark.Trace.Size), cmp.Compare(a.Name, b.Name))
	})
	names := earlierNames(u.name)
	for _, d := range candidates {
		t := d.mark.Trace
		if !d.taken && d.Part == u.part && (f.is(t) || d.Name == u.name || slices.Contains(names, t.Name)) && f.startsWith(ctx, t) {
			return d
		}
	}
	return nil
}
