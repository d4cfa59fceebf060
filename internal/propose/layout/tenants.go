package layout

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/propose/names"
	"github.com/bulkhead/bulkhead/internal/source/files/pattern"
	"github.com/bulkhead/bulkhead/internal/suggest"
)

// hole stands for the tenant in a shape. No path holds it.
const hole = "\x00"

// place is where in a path a tenant may stand, the likeliest first.
type place uint8

const (
	inFolder        place = iota // HEI1/exam.csv
	inFolderAnyName              // HEI1/exams/anything.csv
	inName                       // exam_HEI1.csv
	asName                       // exam/HEI1.csv
	asNameAtTop                  // HEI1.csv
)

// guess is a place for the tenant, with the files whose paths are the same but for what stands there.
type guess struct {
	shape   string
	place   place
	entries []*entry
	values  map[*entry]string
}

var (
	codeLike   = regexp.MustCompile(`^[\pL\d]*\d[\pL\d]*$|^\pL+[-_]\d+$|^\p{Lu}{2,4}$`)
	serialCode = regexp.MustCompile(`^\p{Lu}{2,}[-_]?\d+$`)
)

// findTenants groups the files that several tenants send, and then those that only one does.
// If one is expected and there is no other sign of it, it is the first folder.
func findTenants(entries []*entry, expected bool) (groups []group, strays []Stray) {
	guesses := guessesOf(entries)
	known, shapes := map[string]bool{}, map[string]string{}
	take := func(g *guess, members []*entry) {
		first, respelled := shapes[strings.ToLower(g.shape)]
		for _, e := range members {
			e.taken, e.tenant, known[g.values[e]] = true, g.values[e], true
			if e.stray = respelled; respelled {
				strays = append(strays, Stray{e.Path, "its name differs only in case from " + first + "; rename it"})
			}
		}
		if !respelled {
			shapes[strings.ToLower(g.shape)], groups = members[0].Path, append(groups, group{g.shape, members})
		}
	}
	for _, g := range guesses {
		members := g.members()
		if members == nil {
			continue
		}
		take(g, members)
		for _, e := range g.free() {
			if g.isSpoilt(e, members[0]) {
				e.taken, e.stray = true, true
				strays = append(strays, Stray{e.Path, "its columns are not those of " + members[0].Path + "; check its header"})
			}
		}
	}
	strays = append(strays, misnamed(entries, groups)...)
	if expected && len(groups) == 0 {
		for _, e := range entries {
			known[e.segments[0]] = len(e.segments) > 1
		}
	}
	for _, g := range guesses {
		_, respelled := shapes[strings.ToLower(g.shape)]
		respelled = respelled && len(g.free()) == len(g.entries)
		members := slices.DeleteFunc(g.free(), func(e *entry) bool {
			return !respelled && !known[g.values[e]] && (g.place != inFolder || !serialCode.MatchString(g.values[e]))
		})
		if len(members) > 0 && g.place != inFolderAnyName && g.place != asNameAtTop && len(alike(members, loosely)) == len(members) {
			take(g, members)
		}
	}
	return groups, strays
}

// isSpoilt reports whether a file that has a group's path but not its header is a tenant's
// mistake, and not another table. Taking it for a table would close the list of tenants.
func (g *guess) isSpoilt(e, member *entry) bool {
	if g.place == inFolder {
		return g.coded(g.entries) || !slices.Contains(plainWords, strings.Trim(e.segments[len(e.segments)-1], separators+"*"))
	}
	same := func(shared, fewer, more int) bool { return fewer == more && 2*shared >= more }
	return g.place != asNameAtTop && !e.isAbout(g.values[e]) && len(alike([]*entry{member, e}, same)) == 2
}

// misnamed sets aside each file that has a group's columns and nearly its name, in a folder that lacks the group's file.
func misnamed(entries []*entry, groups []group) (strays []Stray) {
	for _, g := range groups {
		folder, name := path.Split(g.shape)
		if folder != hole+"/" {
			continue
		}
		tenants := tenantsOf(g.entries)
		for _, e := range entries {
			if e.taken || len(e.segments) != 2 || !maps.Equal(e.columns, g.entries[0].columns) || slices.Contains(tenants, e.segments[0]) {
				continue
			}
			if _, near := suggest.Near(e.segments[1], []string{name}); near && !strings.EqualFold(e.segments[1], name) {
				e.taken, e.stray = true, true
				strays = append(strays, Stray{e.Path, "its name is nearly that of " + g.entries[0].Path + "; rename it"})
			}
		}
	}
	return strays
}

// guessesOf returns every place where a tenant could stand, the likeliest first.
func guessesOf(entries []*entry) []*guess {
	byShape := map[string]*guess{}
	for _, e := range entries {
		if tenantAmong(placeholders(path.Join(e.segments...))) != "" {
			continue
		}
		e.eachPlace(func(p place, value string, segments []string) {
			shape := strings.Join(segments, "/")
			if strings.ContainsAny(value, "*{") {
				return
			}
			if byShape[shape] == nil {
				byShape[shape] = &guess{shape: shape, place: p, values: map[*entry]string{}}
			}
			if g := byShape[shape]; g.values[e] == "" {
				g.entries, g.values[e] = append(g.entries, e), value
			}
		})
	}
	guesses := slices.Collect(maps.Values(byShape))
	rank := map[*guess]int{}
	for _, g := range guesses {
		if !g.coded(g.entries) {
			rank[g] = 1
		}
	}
	slices.SortFunc(guesses, func(a, b *guess) int {
		return cmp.Or(cmp.Compare(rank[a], rank[b]), cmp.Compare(len(b.entries), len(a.entries)), cmp.Compare(a.place, b.place),
			cmp.Compare(len(b.shape), len(a.shape)), cmp.Compare(b.shape, a.shape))
	})
	return guesses
}

// eachPlace gives each folder of a path, and each run of words in its name, with the shape that is left.
func (e *entry) eachPlace(each func(p place, value string, segments []string)) {
	last := len(e.segments) - 1
	name := e.segments[last]
	with := func(folder int, name string) []string {
		segments := append(slices.Clone(e.segments[:last]), name)
		if folder >= 0 {
			segments[folder] = hole
		}
		return segments
	}
	starts, ends := []int{0}, []int(nil)
	for i, c := range name {
		if strings.ContainsRune(separators, c) {
			starts, ends = append(starts, i+1), append(ends, i)
		}
	}
	ends = append(ends, len(name))
	repeated := map[string]string{} // the name without a run of words that a folder may repeat
	for _, start := range starts {
		for _, end := range ends {
			if end <= start {
				continue
			}
			p, rest := inName, name[:start]+hole+name[end:]
			if bare := strings.Trim(rest, separators+"*") == hole; bare && last == 0 {
				p = asNameAtTop
			} else if bare {
				p = asName
			}
			repeated[name[start:end]] = rest
			each(p, name[start:end], with(-1, rest))
		}
	}
	for i, folder := range e.segments[:last] {
		each(inFolder, folder, with(i, name))
		if rest, ok := repeated[folder]; ok {
			each(inFolder, folder, with(i, rest))
		}
		each(inFolderAnyName, folder, with(i, "*"))
	}
}

func (g *guess) free() []*entry {
	return slices.DeleteFunc(slices.Clone(g.entries), func(e *entry) bool { return e.taken })
}

// coded reports whether most of what stands in the tenant's place looks like a code, and not like a word.
func (g *guess) coded(entries []*entry) bool {
	n := 0
	for _, e := range entries {
		if codeLike.MatchString(g.values[e]) {
			n++
		}
	}
	return 2*n > len(entries)
}

// members returns the files that bear a guess out, or nil. The weaker the sign in the path, the more alike their headers must be.
func (g *guess) members() []*entry {
	free := g.free()
	if len(free) < 2 {
		return nil
	}
	coded, like := g.coded(free), likeness(closely)
	if g.place == inFolder && coded {
		like = atAll
	} else if g.place == inFolder || coded && g.place != inFolderAnyName {
		like = loosely
	}
	members := alike(free, like)
	values := map[string]bool{}
	for _, e := range members {
		values[g.values[e]] = true
		if !coded && e.isAbout(g.values[e]) {
			return nil
		}
	}
	switch {
	case len(values) < 2, 2*len(members) <= len(free) && (g.place != inName || !g.coded(members)):
		return nil
	case g.place == asNameAtTop && !coded && (len(members) < len(free) || len(members[0].columns) < 4):
		return nil
	case g.place == inFolderAnyName && (len(members) < len(g.entries) || g.namesRecur()):
		return nil
	}
	return members
}

// namesRecur reports whether every tenant has a file of some name, which is then the name of a table.
func (g *guess) namesRecur() bool {
	counts, tenants := map[string]int{}, map[string]bool{}
	for _, e := range g.entries {
		counts[e.segments[len(e.segments)-1]]++
		tenants[g.values[e]] = true
	}
	delete(counts, "*")
	return len(counts) > 0 && 2*slices.Max(slices.Collect(maps.Values(counts))) > len(tenants)
}

// isAbout reports whether a word of the path is what the rows are, as actor is with a column actor_id.
func (e *entry) isAbout(word string) bool {
	stem := strings.Join(names.Stems(word), "")
	return e.columns[stem+"id"] || e.columns["id"+stem]
}

// likeness judges two headers by how many columns they share, and how many the narrower and the wider have.
type likeness func(shared, fewer, more int) bool

func closely(shared, fewer, more int) bool { return 4*shared >= 3*fewer && 2*shared > more }
func loosely(shared, fewer, more int) bool { return 2*shared > fewer && 3*shared > more }
func atAll(shared, _, _ int) bool          { return shared > 0 }

// alike returns the entries whose headers are like the commonest one.
func alike(entries []*entry, like likeness) []*entry {
	var usual *entry
	counts, most := map[string]int{}, 0
	for _, e := range entries {
		key := strings.Join(slices.Sorted(maps.Keys(e.columns)), hole)
		if counts[key]++; counts[key] > most {
			usual, most = e, counts[key]
		}
	}
	return slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool {
		shared := 0
		for column := range e.columns {
			if usual.columns[column] {
				shared++
			}
		}
		return !like(shared, min(len(e.columns), len(usual.columns)), max(len(e.columns), len(usual.columns)))
	})
}

func tenantsOf(entries []*entry) []string {
	tenants := make([]string, len(entries))
	for i, e := range entries {
		tenants[i] = e.tenant
	}
	slices.SortFunc(tenants, pattern.Compare)
	return slices.Compact(tenants)
}
