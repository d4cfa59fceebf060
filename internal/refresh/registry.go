package refresh

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/report"
)

// Limits of the registry.
const (
	MaxQueries    = 1000
	MaxPins       = 500
	maxShapeBytes = 4096 // that are kept; all of a shape counts for its id
)

// Registry has the statements that have run, by their shapes. When it is full, the one that ran longest ago goes, unless it is pinned.
type Registry struct {
	saving sync.Mutex

	mu      sync.Mutex
	entries map[string]*entry // by id
	unsaved map[string]bool
}

// entry is stored as JSON, and is part of the warehouse's format.
type entry struct {
	Shape     string           `json:"shape"`
	Tables    []string         `json:"tables"`
	Decisions map[string]int64 `json:"decisions"`
	Stalled   time.Duration    `json:"stalled"`
	Started   time.Time        `json:"started,omitzero"`
	Completed time.Time        `json:"completed,omitzero"`
	Gap       *float64         `json:"gap,omitempty"`
	Pin       catalog.Policy   `json:"pin,omitzero"`
}

func (e *entry) pinned() bool { return e.Pin != catalog.Policy{} }

// ID names the statements of one shape.
func ID(shape string) string {
	sum := sha256.Sum256([]byte(shape))
	return hex.EncodeToString(sum[:8])
}

// NewRegistry starts from the documents that Save gave.
func NewRegistry(documents map[string]string) (*Registry, error) {
	r := &Registry{entries: map[string]*entry{}, unsaved: map[string]bool{}}
	for id, body := range documents {
		r.entries[id] = &entry{}
		if err := json.Unmarshal([]byte(body), r.entries[id]); err != nil {
			return nil, fmt.Errorf("the stored query %s is damaged: %w", id, err)
		}
	}
	return r, nil
}

// Known is what the registry has that bears on a decision.
type Known struct {
	Pin       catalog.Policy
	Completed time.Time
}

// Known looks a shape up.
func (r *Registry) Known(shape string) Known {
	id := ID(shape)
	r.mu.Lock()
	defer r.mu.Unlock()
	if e := r.entries[id]; e != nil {
		return Known{e.Pin, e.Completed}
	}
	return Known{}
}

func (r *Registry) started(q Query, outcome Outcome) {
	if q.Shape == "" {
		return
	}
	id := ID(q.Shape)
	r.mu.Lock()
	defer r.mu.Unlock()
	e := r.enter(id, q)
	e.Decisions[string(outcome.Decision)]++
	e.Stalled += outcome.Stalled
	if e.Started = q.Arrived; !e.Completed.IsZero() {
		e.Gap = new(max(q.Arrived.Sub(e.Completed), 0).Seconds())
	}
}

// Completed notes that a query has sent its last row.
func (r *Registry) Completed(q Query) {
	id := ID(q.Shape)
	r.mu.Lock()
	defer r.mu.Unlock()
	if e := r.entries[id]; e != nil {
		e.Completed, r.unsaved[id] = time.Now(), true
	}
}

// enter returns an entry that is about to change.
func (r *Registry) enter(id string, q Query) *entry {
	e := r.entries[id]
	if e == nil {
		if len(r.entries) >= MaxQueries {
			r.evict()
		}
		e = &entry{Shape: q.Shape, Decisions: map[string]int64{}}
		if len(q.Shape) > maxShapeBytes {
			e.Shape = strings.ToValidUTF8(q.Shape[:maxShapeBytes], "") + "…"
		}
		r.entries[id] = e
	}
	if r.unsaved[id] = true; !slices.Equal(e.Tables, q.Tables) {
		e.Tables = slices.Clone(q.Tables)
	}
	return e
}

func (r *Registry) evict() {
	var oldest string
	for id, e := range r.entries {
		if !e.pinned() && (oldest == "" || e.Started.Before(r.entries[oldest].Started)) {
			oldest = id
		}
	}
	delete(r.entries, oldest)
	r.unsaved[oldest] = true
}

// Register enters a statement that may not have run yet, and returns its id.
func (r *Registry) Register(q Query) string {
	id := ID(q.Shape)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.enter(id, q)
	return id
}

// Pin replaces a statement's policy. One with no settings takes the pin off.
func (r *Registry) Pin(id string, policy catalog.Policy) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	e, pins := r.entries[id], 0
	for _, other := range r.entries {
		if other != e && other.pinned() {
			pins++
		}
	}
	switch {
	case e == nil:
		return fmt.Errorf("no query has the id %s; bulkhead queries lists them", id)
	case pins >= MaxPins && policy != catalog.Policy{}:
		return fmt.Errorf("%d queries are pinned, and that is the most; unpin one, or give the policy to a table or a user", pins)
	}
	e.Pin, r.unsaved[id] = policy, true
	return nil
}

// List returns the statements, the one that ran last first.
func (r *Registry) List() []report.Query {
	r.mu.Lock()
	queries := make([]report.Query, 0, len(r.entries))
	for id, e := range r.entries {
		q := report.Query{
			ID: id, Shape: e.Shape, Tables: append([]string{}, e.Tables...), Decisions: maps.Clone(e.Decisions), StalledSeconds: e.Stalled.Seconds(),
			LastStarted: e.Started.UTC(), LastCompleted: e.Completed.UTC(), GapSeconds: e.Gap, Pin: e.Pin.Settings(),
		}
		for _, runs := range e.Decisions {
			q.Runs += runs
		}
		queries = append(queries, q)
	}
	r.mu.Unlock()
	slices.SortFunc(queries, func(a, b report.Query) int {
		if order := b.LastStarted.Compare(a.LastStarted); order != 0 {
			return order
		}
		return strings.Compare(a.ID, b.ID)
	})
	return queries
}

// Save gives store the documents that have changed, with an empty one for each that is gone. No query waits for it.
func (r *Registry) Save(store func(documents map[string]string) error) error {
	r.saving.Lock()
	defer r.saving.Unlock()
	r.mu.Lock()
	documents, changed := map[string]string{}, map[string]entry{}
	for id := range r.unsaved {
		documents[id] = ""
		if e := r.entries[id]; e != nil {
			copied := *e
			copied.Decisions = maps.Clone(e.Decisions)
			changed[id] = copied
		}
	}
	clear(r.unsaved)
	r.mu.Unlock()
	if len(documents) == 0 {
		return nil
	}
	for id, e := range changed {
		body, err := json.Marshal(e)
		if err != nil {
			return err
		}
		documents[id] = string(body)
	}
	err := store(documents)
	if err != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		for id := range documents {
			r.unsaved[id] = true
		}
	}
	return err
}
