package staging

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/engine"
)

// migration is one change that an edited configuration makes to the stored tables.
type migration struct {
	what  string
	loses string // the data that it drops, if any
	apply func()
}

func (m migration) String() string {
	if m.loses == "" {
		return m.what
	}
	return m.what + ", which drops " + m.loses + " and needs --allow-drop"
}

// DropError means that the configuration would drop stored data, and that was not allowed.
type DropError struct{ Drops []string }

func (e *DropError) Error() string {
	return "the configuration no longer has room for stored data: loading would " + strings.Join(e.Drops, "; and ") +
		". Undo the edit, or run load with --allow-drop"
}

// planner compares a catalog with the stored tables.
type planner struct {
	*session
	state *State
	plan  []migration
}

// planMigrations lists what must change. It changes nothing.
func planMigrations(s *session, st *State, cat *catalog.Catalog) []migration {
	p := &planner{session: s, state: st}
	for _, name := range slices.Sorted(maps.Keys(st.Tables)) {
		if cat.Table(name) == nil && st.Tables[name].exists() {
			p.dropTable(name)
		}
	}
	for _, t := range cat.Tables {
		if st.Table(t.Name).exists() {
			p.alterTable(t)
		} else {
			p.createTable(t)
		}
	}
	return p.plan
}

func (p *planner) add(what, loses string, apply func()) {
	p.plan = append(p.plan, migration{what, loses, apply})
}

// precious describes the rows that meet a condition and cannot be read again, if there are any.
func (p *planner) precious(table, condition, noun string) string {
	n := p.count("count_precious", tableVars(table, rules{}), vars{
		"head": number(p.state.Head.Cycle), "condition": condition,
		"appends": fmt.Sprint(p.state.Table(table).Rules.Shared.Appends),
	})
	if n == 0 {
		return ""
	}
	if n > 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d stored %s", n, noun)
}

func (p *planner) dropTable(name string) {
	p.add("remove table "+name, p.precious(name, "true", "row"), func() {
		p.exec("drop_table", tableVars(name, rules{}))
		p.exec("forget_units", vars{"units": engine.Numbers(unitIDs(p.state.Tables[name].units, func(*unit) bool { return true }))})
		for key := range p.state.stored {
			if key.table == name {
				p.state.remove(key)
			}
		}
		delete(p.state.Tables, name)
	})
}

func (p *planner) createTable(t *catalog.Table) {
	p.add("create table "+t.Name, "", func() {
		if p.count("find_name", vars{"text": engine.Literal(t.Name)}) > 0 {
			p.fail(catalog.Errorf(t.At, "the warehouse already has a table %s that bulkhead did not make; "+
				"rename one of them, or use another warehouse file", t.Name))
		}
		definitions := joinColumns(catalog.Names(t.Columns), ", ",
			func(i int, c string) string { return c + " " + t.Columns[i].Type.String() })
		p.exec("create_rows", tableVars(t.Name, rules{}), vars{"definitions": definitions})
		p.describe(t)
		if t.Patchable() {
			p.addOrigins(t)
		}
	})
}

// addOrigins is left until a table needs it, as one more column slows every load of files.
func (p *planner) addOrigins(t *catalog.Table) {
	p.exec("add_column", tableVars(t.Name, rules{}), vars{"column": "origin$", "type": "BIGINT"})
	stored := p.state.Table(t.Name)
	stored.Origins = true
	put(p.session, p.state, recordKey{tableRecord, t.Name, ""}, stored)
}

func (p *planner) alterTable(t *catalog.Table) {
	stored := p.state.Table(t.Name).Columns
	before := len(p.plan)
	alter := func(statement string, v vars) func() {
		return func() { p.exec(statement, tableVars(t.Name, rules{}), v) }
	}
	for _, old := range stored {
		quoted := engine.Ident(old.Name)
		switch c := t.Column(old.Name); {
		case c == nil:
			p.add(fmt.Sprintf("remove column %s.%s", t.Name, old.Name), p.precious(t.Name, quoted+" IS NOT NULL", "value"),
				alter("drop_column", vars{"column": quoted}))
		case c.Type.String() != old.Type:
			fits := fmt.Sprintf("TRY_CAST(TRY_CAST(%[1]s AS %s) AS %s) IS NOT DISTINCT FROM %[1]s", quoted, c.Type, old.Type)
			p.add(fmt.Sprintf("change %s.%s from %s to %s", t.Name, old.Name, old.Type, c.Type),
				p.precious(t.Name, "NOT ("+fits+")", "value"),
				alter("retype_column", vars{"column": quoted, "type": c.Type.String(), "fits": fits}))
		}
	}
	for _, c := range t.Columns {
		if !slices.Contains(columnNames(stored), c.Name) {
			p.add(fmt.Sprintf("add column %s.%s", t.Name, c.Name), "",
				alter("add_column", vars{"column": engine.Ident(c.Name), "type": c.Type.String()}))
		}
	}
	if len(p.plan) > before || !slices.Equal(columnNames(stored), catalog.Names(t.Columns)) {
		p.add("show the new columns of "+t.Name+" to readers", "", func() { p.describe(t) })
	}
	if t.Patchable() && !p.state.Table(t.Name).Origins {
		p.add("read "+t.Name+" whole, to follow its changes from then on", "", func() { p.addOrigins(t) })
	}
}

// describe makes the readers' view and the stored list of columns match the catalog.
func (p *planner) describe(t *catalog.Table) {
	stored := p.state.Table(t.Name)
	columns := make([]column, len(t.Columns))
	for i, c := range t.Columns {
		columns[i] = column{c.Name, c.Type.String(), rand.Int64()} //nolint:gosec // the generator is seeded by the system
		for _, old := range stored.Columns {
			if old.Name == c.Name && old.Type == columns[i].Type {
				columns[i] = old
			}
		}
	}
	stored.Columns = columns
	p.exec("create_view", tableVars(t.Name, rules{}), vars{"columns": columnList(catalog.Names(t.Columns))})
	put(p.session, p.state, recordKey{tableRecord, t.Name, ""}, stored)
	requireReread(p.session, p.state, t.Name)
}

// requireReread notes that every file of a table must be read again, changed or not.
func requireReread(s *session, st *State, table string) {
	for name, u := range st.Table(table).units {
		u.Reread = !u.Gone
		put(s, st, recordKey{unitRecord, table, name}, u)
	}
}

func columnNames(columns []column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return names
}

func unitIDs(units map[string]*unit, choose func(*unit) bool) (ids []int32) {
	for _, u := range units {
		if choose(u) {
			ids = append(ids, u.ID)
		}
	}
	return ids
}
