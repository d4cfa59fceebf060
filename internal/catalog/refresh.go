package catalog

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Refresh says when a table is loaded under serve.
type Refresh struct {
	Policy Policy
	Every  time.Duration // between regular loads
	// A table with DemandChanges changed rows, and DemandQueries queries in DemandWindow, is loaded ahead of the next.
	DemandChanges float64
	DemandQueries int
	DemandWindow  time.Duration
}

// Policy says when a query is stalled for a load. A zero field is left to the policy below, or to the default.
type Policy struct {
	Freshness *time.Duration
	MaxBehind *float64
	Budget    *time.Duration
	Priority  Priority
	OnBudget  OnBudget
	Since     Since
}

// Off is the freshness that asks for none.
const Off = time.Duration(math.MaxInt64)

// Priority gives a query's default budget, and the length of its sources' turns.
type Priority string

// The priorities, as the configuration spells them.
const (
	High   Priority = "high"
	Normal Priority = "normal"
	Low    Priority = "low"
)

// OnBudget says what happens when a query has waited for as long as it may.
type OnBudget string

// The choices, as the configuration spells them.
const (
	Continue OnBudget = "continue"
	Cancel   OnBudget = "cancel"
	Fail     OnBudget = "fail"
)

// Since says from when freshness is measured.
type Since string

// The choices, as the configuration spells them.
const (
	LastRead Since = "last_read"
	LastRun  Since = "last_run"
)

// PolicySettings are the names that Set and Get take.
var PolicySettings = []string{"freshness", "max_behind", "budget", "priority", "on_budget", "since"}

// Set reads one setting. An empty value takes it back. After an error, nothing has changed.
func (p *Policy) Set(name, value string) error {
	next, text := *p, strings.ToLower(strings.TrimSpace(value))
	var ok bool
	var remedy string
	switch name {
	case "freshness":
		next.Freshness, ok = optional(text, parseFreshness)
		remedy = "write a duration with its unit, like 0s, 30s, 5m or 1d, or off"
	case "max_behind":
		next.MaxBehind, ok = optional(text, ParseNumber)
		remedy = "write a number that is 0 or more, like 1 or 2.5"
	case "budget":
		next.Budget, ok = optional(text, ParseDuration)
		remedy = "write a duration with its unit, like 500ms, 30s, 5m, 1h or 1d"
	case "priority":
		next.Priority, ok = among(text, High, Normal, Low)
		remedy = "use high, normal or low"
	case "on_budget":
		next.OnBudget, ok = among(text, Continue, Cancel, Fail)
		remedy = "use continue, cancel or fail"
	case "since":
		next.Since, ok = among(text, LastRead, LastRun)
		remedy = "use last_read or last_run"
	default:
		return fmt.Errorf("a refresh policy has no setting %.60q; use one of %s", name, strings.Join(PolicySettings, ", "))
	}
	if !ok {
		return fmt.Errorf("%s cannot be %.60q; %s", name, value, remedy)
	}
	*p = next
	return nil
}

func optional[T time.Duration | float64](text string, parse func(string) (T, bool)) (*T, bool) {
	if text == "" {
		return nil, true
	}
	value, ok := parse(text)
	return &value, ok
}

func among[T ~string](text string, words ...T) (T, bool) {
	return T(text), text == "" || slices.Contains(words, T(text))
}

func parseFreshness(text string) (time.Duration, bool) {
	if text == "off" {
		return Off, true
	}
	return ParseDuration(text)
}

// Get spells one setting as Set reads it. It is empty if the setting is not given.
func (p Policy) Get(name string) string {
	switch {
	case name == "freshness" && p.Freshness != nil:
		return SpellDuration(*p.Freshness)
	case name == "max_behind" && p.MaxBehind != nil:
		return strconv.FormatFloat(*p.MaxBehind, 'f', -1, 64)
	case name == "budget" && p.Budget != nil:
		return SpellDuration(*p.Budget)
	}
	return map[string]string{"priority": string(p.Priority), "on_budget": string(p.OnBudget), "since": string(p.Since)}[name]
}

// Over returns p, with base filling what p leaves unsaid.
func (p Policy) Over(base Policy) Policy {
	return Policy{
		Freshness: cmp.Or(p.Freshness, base.Freshness), MaxBehind: cmp.Or(p.MaxBehind, base.MaxBehind),
		Budget: cmp.Or(p.Budget, base.Budget), Priority: cmp.Or(p.Priority, base.Priority),
		OnBudget: cmp.Or(p.OnBudget, base.OnBudget), Since: cmp.Or(p.Since, base.Since),
	}
}

// String lists the settings that are given.
func (p Policy) String() string {
	var given []string
	for _, name := range PolicySettings {
		if value := p.Get(name); value != "" {
			given = append(given, name+": "+value)
		}
	}
	return strings.Join(given, ", ")
}

// Settings has those that are given, as Get spells them.
func (p Policy) Settings() map[string]string {
	given := map[string]string{}
	for _, name := range PolicySettings {
		if value := p.Get(name); value != "" {
			given[name] = value
		}
	}
	return given
}

// MarshalJSON writes an object of the Settings.
func (p Policy) MarshalJSON() ([]byte, error) { return json.Marshal(p.Settings()) }

// UnmarshalJSON reads what MarshalJSON wrote.
func (p *Policy) UnmarshalJSON(data []byte) error {
	var given map[string]string
	err := json.Unmarshal(data, &given)
	for name, value := range given {
		err = cmp.Or(err, p.Set(name, value))
	}
	return err
}
