package model

import (
	"maps"
	"slices"
	"strings"
)

func (m *Model) judge() {
	for _, t := range m.Tables {
		t.byKey = t.group(func(r *Row) string { return r.Key })
		byUnique := t.group(func(r *Row) string { return r.Values.Tuple(t.Unique) })
		for _, r := range t.Image {
			r.Rules, r.Warnings, r.Against = slices.Clone(r.unreadable), nil, nil
			t.judgeCells(r)
			r.breaks("key", t.Key != nil && len(t.byKey[r.Key]) > 1, false)
			r.breaks("unique:"+strings.Join(t.Unique, ","), len(byUnique[r.Values.Tuple(t.Unique)]) > 1, false)
			m.place(t, r)
		}
	}
	// Every row is valid until it is shown not to be, so an intact cycle stays valid.
	untilStill(func() (changed bool) {
		for _, t := range m.Tables {
			for _, r := range t.Image {
				for _, ref := range t.References {
					key := r.Values.Tuple(ref.Columns)
					dangles := key != "" && m.Table(ref.Table).validRow(key) == nil
					changed = r.breaks("reference:"+ref.Name, dangles, ref.Warn) || changed
				}
			}
		}
		return changed
	})
	for _, t := range m.Tables {
		t.blame()
	}
}

// group leaves out the rows for which by is empty.
func (t *State) group(by func(*Row) string) map[string][]*Row {
	groups := map[string][]*Row{}
	for _, r := range t.Image {
		groups[by(r)] = append(groups[by(r)], r)
	}
	delete(groups, "")
	return groups
}

func (t *State) validRow(key string) *Row {
	if rows := t.byKey[key]; len(rows) == 1 && rows[0].Valid() {
		return rows[0]
	}
	return nil
}

// breaks records a broken rule, and reports whether that is news.
func (r *Row) breaks(rule string, broken, warn bool) bool {
	list := &r.Rules
	if warn {
		list = &r.Warnings
	}
	if !broken || slices.Contains(*list, rule) {
		return false
	}
	*list = append(*list, rule)
	return true
}

func (t *State) judgeCells(r *Row) {
	if slices.Contains(r.Rules, "format") {
		return
	}
	for _, column := range slices.Concat(t.Key, t.NotNull) {
		r.breaks("not_null:"+column, r.Values[column] == "", false)
	}
	for _, check := range t.Checks {
		holds, known := check.test(r.Values)
		r.breaks("check:"+check.Name, known && !holds, check.Warn)
	}
}

// place finds the one fragment that the table's definition gives a row.
func (m *Model) place(t *State, r *Row) {
	var names []string
	switch {
	case t.By != nil:
		names = []string{r.Values.Tuple(t.By)}
	case t.Cases != nil:
		for _, c := range t.Cases {
			if holds, _ := c.test(r.Values); holds {
				names = append(names, c.Name)
			}
		}
		r.breaks("fragment", len(names) > 1, false)
	case t.Via != "":
		ref := t.References[slices.IndexFunc(t.References, func(ref Reference) bool { return ref.Name == t.Via })]
		for _, parent := range m.Table(ref.Table).byKey[r.Values.Tuple(ref.Columns)] {
			names = append(names, parent.home)
		}
	default:
		names = []string{All}
	}
	r.home = None
	if names = slices.Compact(names); len(names) == 1 && names[0] != "" {
		r.home = names[0]
	}
	r.Fragment = r.home
}

// blame brings the errors of None to the notice of the tenants that they concern.
func (t *State) blame() {
	for _, r := range t.Image {
		if row := t.Warehouse[r.Key]; row != nil && maps.Equal(row.Values, r.Values) {
			row.file = r.File
		}
	}
	moved := map[string]string{}
	for _, r := range t.Image {
		switch {
		case r.Valid() || r.home != None:
		case t.Key == nil || r.Key == "":
			r.Against = t.losers(r)
		case t.Warehouse[r.Key] != nil:
			r.Fragment = t.Warehouse[r.Key].Fragment
			moved[r.Key] = r.Fragment
		case t.moved[r.Key] != "":
			r.Fragment = t.moved[r.Key]
			moved[r.Key] = r.Fragment
		}
	}
	t.moved = moved
}

// losers are the fragments that would lose rows from an error's file, or from one of its tenant's that is gone.
func (t *State) losers(r *Row) (fragments []string) {
	for key, row := range t.Warehouse {
		_, there := t.files[row.file]
		sameFile := row.file == r.File || !there && row.tenant == r.tenant
		if sameFile && row.Fragment != None && t.wouldLose(key) {
			fragments = append(fragments, row.Fragment)
		}
	}
	slices.Sort(fragments)
	return slices.Compact(fragments)
}

// wouldLose reports whether a published key is gone from the image.
func (t *State) wouldLose(key string) bool {
	gone := len(t.byKey[key]) == 0 || t.Key == nil && t.validRow(key) == nil
	return gone && !t.Warehouse[key].Retained
}
