package postgres

import (
	"fmt"
	"slices"

	"github.com/bulkhead/bulkhead/internal/source"
)

// logsGenerated is the first version whose log can carry stored generated columns.
const logsGenerated = 18

func (s *session) unlogged(a attribute) bool {
	return a.Generated == "v" || a.Generated == "s" && s.major < logsGenerated
}

// identity chooses the columns by which the log tells a table's rows apart, or says why it cannot.
// PostgreSQL refuses every update and delete of a published table without a replica identity.
func (s *session) identity(r *relation) ([]string, *source.Finding) {
	if finding := s.unpublishable(r); finding != nil {
		return nil, finding
	}
	keys := s.keys(r)
	for _, key := range keys {
		if len(r.lacking(key.Columns)) == 0 {
			return key.Columns, s.unowned(r)
		}
	}
	if len(r.lacking(nil)) == 0 {
		return nil, s.unowned(r)
	}
	lacking, identity := r.lacking(nil), "FULL"
	if len(keys) > 0 {
		if lacking = r.lacking(keys[0].Columns); r.Kind == "r" {
			identity = "USING INDEX " + keys[0].Name
		}
	}
	cause := "has no replica identity that tells its rows apart"
	if slices.ContainsFunc(r.Uniques, func(u uniqueIndex) bool { return u.Primary && !u.Immediate }) {
		cause += " (a deferrable key cannot be one)"
	}
	return nil, &source.Finding{
		Message: fmt.Sprintf("%s %s, so the log cannot carry its updates and deletes", r.subject(lacking[0]), cause),
		Mend:    statements(lacking, func(l leaf) string { return "ALTER TABLE " + l.Name + " REPLICA IDENTITY " + identity }),
	}
}

// keys gives the indexes that hold over all of a table's rows at every step of a transaction, the best first.
func (s *session) keys(r *relation) []uniqueIndex {
	if r.hasHeirs() {
		return nil
	}
	var keys []uniqueIndex
	for _, u := range r.Uniques {
		unfit := func(a attribute) bool { return slices.Contains(u.Columns, a.Name) && (!a.NotNull || s.unlogged(a)) }
		switch {
		case !u.Immediate || slices.ContainsFunc(r.Columns, unfit):
		case u.Primary:
			keys = slices.Insert(keys, 0, u)
		default:
			keys = append(keys, u)
		}
	}
	return keys
}

// lacking gives the leaves whose log does not have these columns of an old row. Nil is all columns.
func (r *relation) lacking(columns []string) []leaf {
	return r.leavesWhere(func(l leaf) bool {
		missing := func(column string) bool { return !slices.Contains(l.Identity, column) }
		return !l.Full && (columns == nil || slices.ContainsFunc(columns, missing))
	})
}

func (s *session) unpublishable(r *relation) *source.Finding {
	const otherwise = "; read it with changes: snapshot, or by a cursor"
	if others := r.leavesWhere(func(l leaf) bool { return l.Kind != "r" }); len(others) > 0 {
		kind := map[string]string{"v": "a view", "m": "a materialized view", "f": "a foreign table"}[others[0].Kind]
		return &source.Finding{Message: r.subject(others[0]) + " is " + kind + ", which has no log" + otherwise}
	}
	if unlogged := r.leavesWhere(func(l leaf) bool { return !l.Logged }); len(unlogged) > 0 {
		return &source.Finding{
			Message: r.subject(unlogged[0]) + " is unlogged, so the log does not have its changes",
			Mend:    statements(unlogged, func(l leaf) string { return "ALTER TABLE " + l.Name + " SET LOGGED" }),
		}
	}
	// The server refuses updates if the replica identity has a column that the log cannot carry.
	virtual := slices.ContainsFunc(r.Columns, func(a attribute) bool { return a.Generated == "v" })
	if full := r.leavesWhere(func(l leaf) bool { return l.Full }); virtual && len(full) > 0 {
		return &source.Finding{Message: r.subject(full[0]) + " has a virtual column, which the log cannot carry under " +
			"REPLICA IDENTITY FULL; give it a primary key and REPLICA IDENTITY DEFAULT"}
	}
	return nil
}

func (s *session) unowned(r *relation) *source.Finding {
	unowned := r.leavesWhere(func(l leaf) bool { return !l.Owned && l.Membership == 0 })
	if len(unowned) == 0 {
		return nil
	}
	return &source.Finding{
		Message: fmt.Sprintf("%s belongs to %s, and only its owner may publish it", r.subject(unowned[0]), unowned[0].Owner),
		Mend: statements(unowned, func(l leaf) string {
			if l.OwnerIsSuper { // it loses nothing by this, and its role would be too much to grant
				return "ALTER TABLE " + l.Name + " OWNER TO " + identifier(s.user)
			}
			return "GRANT " + l.Owner + " TO " + identifier(s.user)
		}),
	}
}

func (r *relation) leavesWhere(chosen func(leaf) bool) []leaf {
	return slices.DeleteFunc(slices.Clone(r.Leaves), func(l leaf) bool { return !chosen(l) })
}

// subject names a leaf at the start of a sentence.
func (r *relation) subject(l leaf) string {
	if l.OID == r.OID {
		return l.Name
	}
	return fmt.Sprintf("%s, a part of %s.%s,", l.Name, r.Schema, r.Name)
}

func statements(leaves []leaf, statement func(leaf) string) string {
	distinct := slices.CompactFunc(slices.Clone(leaves), func(a, b leaf) bool { return statement(a) == statement(b) })
	return list(distinct, "; ", statement) + ";"
}
