package model

import "slices"

// Row is a row of an image.
type Row struct {
	File   string
	Line   int // 0 if its file was rewritten without it
	Values Values
	// Key is empty if it cannot be read. Without a declared key, a row
	// is known by its values, and by how many like it came before in its file.
	Key      string
	Fragment string
	Rules    []string // that it breaks, and that make it an error
	Warnings []string
	// Against has the other fragments that its error is counted against.
	Against []string

	tenant     string
	unreadable []string // the format and type rules that it breaks
	deletes    bool
	home       string // its fragment, before any move out of None
}

// Valid reports whether the row is no error.
func (r *Row) Valid() bool { return len(r.Rules) == 0 }

// Stored is a row of the warehouse.
type Stored struct {
	Values   Values
	Fragment string
	Retained bool

	file, tenant string
	approved     bool
}

// State is what is known of one table.
type State struct {
	*Table
	Image     []*Row
	Warehouse map[string]*Stored // by key
	Fragments map[string]*Fragment

	files  map[string]File   // as they were last read
	failed map[string]bool   // tenants whose last read failed; "" is the whole table
	marks  []*Row            // the deletes that are the last word on their keys
	moved  map[string]string // where errors of None went, by key
	byKey  map[string][]*Row
}

// Model is a warehouse, and all that lies behind it.
type Model struct{ Tables []*State }

// Settings are those under which a cycle runs.
type Settings struct {
	Together   bool
	Threshold  string
	Thresholds map[Target]string // these win
	Only       string            // read this table, and those it refers to; empty reads all
	Full       bool
}

// New returns an empty warehouse.
func New(tables []*Table) *Model {
	m := &Model{}
	for _, t := range tables {
		m.Tables = append(m.Tables, &State{Table: t, Warehouse: map[string]*Stored{}, files: map[string]File{}, failed: map[string]bool{}})
	}
	return m
}

// Table returns the table of that name.
func (m *Model) Table(name string) *State {
	return m.Tables[slices.IndexFunc(m.Tables, func(t *State) bool { return t.Name == name })]
}

// Cycle reads, judges, gates and publishes.
func (m *Model) Cycle(source Source, s Settings) {
	chosen := map[string]bool{}
	if s.Only != "" {
		m.choose(s.Only, chosen)
	}
	for _, t := range m.Tables {
		if s.Only == "" || chosen[t.Name] {
			t.read(source[t.Name], s.Full)
		}
	}
	m.judge()
	m.gate(s)
	m.publish()
}

func (m *Model) choose(name string, chosen map[string]bool) {
	if !chosen[name] {
		chosen[name] = true
		for _, ref := range m.Table(name).References {
			m.choose(ref.Table, chosen)
		}
	}
}

// Approve lets through the deletes that now hold a fragment.
func (m *Model) Approve(target Target) {
	t := m.Table(target.Table)
	for key, row := range t.Warehouse {
		if row.Fragment == target.Fragment && t.wouldLose(key) {
			row.approved = true
		}
	}
}

// untilStill repeats a step until it reports no change.
func untilStill(step func() (changed bool)) {
	for step() {
		continue
	}
}
