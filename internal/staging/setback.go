package staging

import (
	"errors"
	"slices"
)

// setback is users' SQL that failed on the values that it met. The engine then ends
// the transaction, so the cycle must begin again, with the part to blame as a failed read.
type setback struct {
	table, part string
	unsure      bool // the statement had rows of several parts
	why         string
}

func (s *setback) Error() string { return s.why }

// Setbacks has, by table and part, what failed in earlier attempts at a cycle.
// A table that is listed is read a part at a time, to find the one to blame.
type Setbacks map[string]map[string]error

// Note records an attempt's error, and reports whether it is worth another attempt.
func (all Setbacks) Note(err error) bool {
	s, ok := errors.AsType[*setback](err)
	if !ok {
		return false
	}
	if all[s.table] == nil {
		all[s.table] = map[string]error{}
	}
	if !s.unsure {
		all[s.table][s.part] = s
	}
	return true
}

// conditionFailure is a check or a case that failed in one of the few ways that TRY does not catch, as on an unknown time zone.
func conditionFailure(t *table, readings []*reading, cause string) error {
	part := readings[0].Part
	return &setback{
		table: t.Name, part: part, unsure: slices.ContainsFunc(readings, func(r *reading) bool { return r.Part != part }),
		why: "a check or a case cannot be evaluated: " + cause + "; mend that value",
	}
}
