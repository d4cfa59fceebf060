package postgres

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"
	"github.com/zeebo/xxh3"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/source/database"
)

//go:embed describe.sql
var describeSQL string

// relation is a row of describe.sql.
type relation struct {
	OID          uint32
	Schema, Name string
	Kind         string
	Columns      []attribute
	Uniques      []uniqueIndex
	ForeignKeys  []database.ForeignKey
	Leaves       []leaf
	Spellings    string
}

type attribute struct {
	Name, Native           string
	Number                 int
	Type, Base             uint32 // they differ for a domain
	Modifier, BaseModifier int32
	NotNull                bool
	Generated              string // "s" if stored, "v" if virtual
	Written                string // changes with any ALTER of the column
}

type uniqueIndex struct {
	Name                       string // quoted
	Primary, Immediate, Chosen bool   // chosen as the replica identity
	Columns                    []string
}

// leaf is a relation that stores rows of a table.
type leaf struct {
	OID                 uint32
	Name, Owner         string // quoted
	Kind                string
	Storage             string // changes when it is rewritten
	Attached            string // changes when it is attached again
	Logged              bool
	Owned, OwnerIsSuper bool
	Membership          uint32 // of the publication, or 0
	Full                bool   // the log has the whole of an old row
	Identity            []string
}

func (s *session) relations(ctx context.Context, condition string) ([]relation, error) {
	return query[relation](ctx, s, fmt.Sprintf(describeSQL, condition, literal(s.options.Name)))
}

// current describes tables again. One that is gone has no entry.
func (s *session) current(ctx context.Context, tables []*database.Table) (map[*database.Table]*relation, error) {
	names := list(tables, ", ", func(t *database.Table) string { return "to_regclass(" + literal(qualified(t)) + ")" })
	relations, err := s.relations(ctx, "c.oid = any(array["+names+"]::oid[])")
	found := map[*database.Table]*relation{}
	for _, table := range tables {
		if i := slices.IndexFunc(relations, func(r relation) bool { return r.Schema == table.Schema && r.Name == table.Name }); i >= 0 {
			found[table] = &relations[i]
		}
	}
	return found, err
}

func qualified(t *database.Table) string { return identifier(t.Schema, t.Name) }

// Tables leaves out partitions and inheriting tables, whose rows are read through their parent.
func (c *conn) Tables(ctx context.Context) ([]*database.Table, error) {
	relations, err := c.relations(ctx, `c.relkind in ('r', 'p') and n.nspname !~ '^pg_' and n.nspname <> 'information_schema'
		and not exists (select from pg_inherits where inhrelid = c.oid)
		and not exists (select from pg_depend where classid = 'pg_class'::regclass and objid = c.oid and deptype = 'e')`)
	tables := make([]*database.Table, len(relations))
	for i := range relations {
		tables[i] = c.table(&relations[i])
	}
	return tables, err
}

// Describe takes a name letter for letter if it can, and else as SQL would.
func (c *conn) Describe(ctx context.Context, name string) (*database.Table, error) {
	spellings := []string{identifier(name), name}
	if schema, table, ok := strings.Cut(name, "."); ok {
		spellings = []string{identifier(schema, table), identifier(name), name}
	}
	for _, spelling := range spellings {
		oid, err := c.value(ctx, "select to_regclass("+literal(spelling)+")::oid")
		if codeOf(err) == codeNoPrivilege {
			schema, _, _ := strings.Cut(spelling, ".")
			return nil, fmt.Errorf("%w; run: GRANT USAGE ON SCHEMA %s TO %s", err, schema, identifier(c.user))
		}
		if database.IsTransient(err) {
			return nil, err
		}
		if oid == "" { // also if SQL cannot parse the name
			continue
		}
		relations, err := c.relations(ctx, "c.oid = "+literal(oid))
		if err != nil {
			return nil, err
		}
		if len(relations) > 0 {
			return c.table(&relations[0]), nil
		}
	}
	return nil, fmt.Errorf("%w: %s", database.ErrNoTable, name)
}

func (s *session) table(r *relation) *database.Table {
	t := &database.Table{Schema: r.Schema, Name: r.Name, ForeignKeys: r.ForeignKeys, Version: r.shape() + r.membership(), Lineage: r.lineage()}
	for _, a := range r.Columns {
		t.Columns = append(t.Columns, database.Column{
			Name: a.Name, Native: a.Native, Type: a.bestType(), NotNull: a.NotNull, Unlogged: s.unlogged(a),
			Bits: a.Base == pgtype.BitOID || a.Base == pgtype.VarbitOID,
		})
	}
	uniques := r.Uniques
	if r.hasHeirs() {
		uniques = nil
	}
	for _, u := range uniques {
		if u.Primary {
			t.Key = u.Columns
		}
	}
	for _, u := range uniques {
		same := func(columns []string) bool { return slices.Equal(columns, u.Columns) }
		if !same(t.Key) && !slices.ContainsFunc(t.Uniques, same) {
			t.Uniques = append(t.Uniques, u.Columns)
		}
	}
	t.Identity, t.NoLog = s.identity(r)
	if t.NoLog != nil {
		t.Identity = t.Key
	}
	return t
}

// shape changes with whatever can change rows, or their text, and leave nothing in the log.
func (r *relation) shape() string {
	hash := xxh3.New()
	fmt.Fprintln(hash, r.OID, r.Spellings)
	for _, a := range r.Columns {
		fmt.Fprintln(hash, a.Number, a.Name, a.Type, a.Modifier, a.Generated)
	}
	for _, l := range r.Leaves {
		fmt.Fprintln(hash, l.OID, l.Storage, l.Attached)
	}
	return fmt.Sprintf("%016x", hash.Sum64())
}

// hasHeirs reports whether other tables inherit from it. Its indexes do not reach their rows.
func (r *relation) hasHeirs() bool { return r.Kind == "r" && len(r.Leaves) > 1 }

// lineage changes with whatever can take rows away and leave nothing in the log.
func (r *relation) lineage() string {
	return fmt.Sprint(r.OID, r.Spellings, r.membership(),
		list(r.Columns, ",", func(a attribute) string { return a.Written }),
		list(r.Leaves, ",", func(l leaf) string { return number(l.OID) + l.Attached }))
}

// membership changes when a leaf leaves the publication, even if it comes back.
func (r *relation) membership() string {
	return fmt.Sprintf("-%016x", xxh3.HashString(list(r.Leaves, " ", func(l leaf) string { return number(l.Membership) })))
}

var kinds = map[uint32]catalog.Kind{
	pgtype.BoolOID: catalog.Boolean, pgtype.Int2OID: catalog.Integer, pgtype.Int4OID: catalog.Integer,
	pgtype.Int8OID: catalog.Bigint, pgtype.OIDOID: catalog.Bigint,
	pgtype.Float4OID: catalog.Double, pgtype.Float8OID: catalog.Double,
	pgtype.DateOID: catalog.Date, pgtype.TimeOID: catalog.Time,
	pgtype.TimestampOID: catalog.Timestamp, pgtype.TimestamptzOID: catalog.TimestampTZ,
	pgtype.UUIDOID: catalog.UUID, pgtype.JSONOID: catalog.JSON, pgtype.JSONBOID: catalog.JSON, pgtype.ByteaOID: catalog.Blob,
}

func (a attribute) bestType() catalog.Type {
	const header = 4 // a modifier counts the length word of a value
	if a.Base != pgtype.NumericOID || a.BaseModifier < header {
		return catalog.Type{Kind: kinds[a.Base]}
	}
	// The scale is 11 bits with a sign, and may be negative or exceed the precision.
	modifier := a.BaseModifier - header
	precision, scale := modifier>>16, modifier<<21>>21
	precision, scale = max(precision, scale, precision-scale), max(scale, 0)
	if precision > catalog.MaxPrecision {
		return catalog.Type{Kind: catalog.Text}
	}
	return catalog.Type{Kind: catalog.Decimal, Precision: uint8(precision), Scale: uint8(scale)}
}
