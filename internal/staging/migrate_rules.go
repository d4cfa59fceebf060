package staging

import (
	"fmt"
	"slices"
	"time"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/engine"
)

// noteRules plans for an edited key or fragment rule. The cycle itself does the work, by judging every row again.
func (p *planner) noteRules(t *catalog.Table) {
	stored := p.state.Table(t.Name)
	was, is := stored.Rules.Shared, rulesOf(t, time.Time{}).Shared
	if was.Types == nil {
		return
	}
	// archived counts the appended rows that only the store still has.
	archived := func() string {
		gone := engine.Numbers(unitIDs(stored.units, func(u *unit) bool { return u.Gone }))
		return counted(p.precious(t.Name, fmt.Sprintf("seen$ > 0 AND (unit$ IN (%s) OR marks$ & %d <> 0)", gone, markFormer)), "stored row")
	}
	if was.Appends && !is.Appends {
		p.add(t.Name, "keep only those rows of "+t.Name+" that its source has now", archived(), func() {})
	}
	if !slices.Equal(was.Key, is.Key) {
		var loses string
		if was.Appends && is.Appends && len(is.Key) > 0 && !containsAll(is.Key, was.Key) {
			if rows := archived(); rows != "" {
				loses = "any of " + rows + " from earlier files that then share a key"
			}
		}
		p.add(t.Name, "judge every row of "+t.Name+" again, by its new key"+p.keyBreaches(t), loses, func() {})
	}
	sameCase := func(a, b condition) bool { return a.Name == b.Name && a.Written == b.Written }
	if !slices.Equal(was.By, is.By) || was.Via != is.Via || !slices.EqualFunc(was.Cases, is.Cases, sameCase) {
		p.add(t.Name, "sort the rows of "+t.Name+" into fragments again, by its new rule", "", func() {})
	}
}

// keyBreaches warns of published rows that do not meet a new key, as a fragment that is held keeps them.
func (p *planner) keyBreaches(t *catalog.Table) string {
	key, condition := catalog.Names(t.Key), "true"
	if len(key) == 0 {
		return ""
	}
	v := tableVars(t.Name, rules{})
	if containsAll(columnNames(p.state.Table(t.Name).Columns), key) {
		condition = render("breaks_key", v, vars{"columns": columnList(key), "not_null": notNull(key), "head": number(p.state.Head.Cycle)})
	}
	rows := counted(p.precious(t.Name, "from$ <= "+number(p.state.Head.Cycle)+" AND "+condition), "published row")
	if rows == "" {
		return ""
	}
	return " (it is null or repeated in " + rows + ", which a fragment keeps for as long as it is held)"
}

// containsAll reports whether a key has all of another's columns. No key tells the most rows apart.
func containsAll(key, other []string) bool {
	return len(other) > 0 && !slices.ContainsFunc(other, func(c string) bool { return !slices.Contains(key, c) })
}
