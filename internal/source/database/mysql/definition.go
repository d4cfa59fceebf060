package mysql

import (
	"context"

	protocol "github.com/go-mysql-org/go-mysql/mysql"
)

// definition is what only SHOW CREATE TABLE tells: information_schema
// hides the rules of foreign keys from a user who may do no more than read.
type definition struct {
	hidden      bool // the user may not see it
	versioned   bool // MariaDB keeps its history, and so logs a delete as an update
	foreignKeys []foreignKey
	jsonColumns []string // MariaDB's JSON is text with a check
}

type foreignKey struct {
	name                   string
	columns, parentColumns []string
	parent                 tableName
	onDelete, onUpdate     action
}

// action is what a foreign key does to the rows that refer to a changed one.
type action uint8

const (
	noAction action = iota
	cascade
	overwrite // SET NULL or SET DEFAULT
)

// definitions saves asking twice within one task.
type definitions map[tableName]*definition

func (c *conn) definition(ctx context.Context, table tableName, known definitions) (*definition, error) {
	if d := known[table]; d != nil {
		return d, nil
	}
	d := &definition{}
	switch rows, err := c.query(ctx, "show create table "+table.quoted()); {
	case isDenied(err):
		d.hidden = true
	case hasCode(err, protocol.ER_NO_SUCH_TABLE, protocol.ER_BAD_DB_ERROR): // a foreign key can outlive its parent
	case err != nil:
		return nil, err
	default:
		d.parse(tokenize(rows[0][1]), table.schema)
	}
	known[table] = d
	return d, nil
}

func (d *definition) parse(ts tokens, schema string) {
	for i := range ts {
		switch rest := ts[i:]; {
		case rest.startWith("check", "(", "json_valid", "(") && rest.at(5).is(")") && rest.at(6).is(")"):
			d.jsonColumns = append(d.jsonColumns, rest[4].text)
		case rest.startWith("with", "system", "versioning"):
			d.versioned = true
		case rest.startWith("foreign", "key", "("):
			d.foreignKeys = append(d.foreignKeys, parseForeignKey(ts.at(i-1).text, rest, schema))
		}
	}
}

// parseForeignKey reads FOREIGN KEY (a) REFERENCES t (b) ON DELETE CASCADE, up to its end.
func parseForeignKey(name string, ts tokens, schema string) foreignKey {
	key := foreignKey{name: name}
	var i int
	key.columns, i = ts.list(2)
	key.parent, i = ts.table(i+1, schema)
	key.parentColumns, i = ts.list(i)
	for ; i < len(ts) && ts[i].kind != mark; i++ {
		act := noAction
		if ts.at(i + 1).is("cascade") {
			act = cascade
		} else if ts.at(i + 1).is("set") {
			act = overwrite
		}
		if ts[i].is("delete") {
			key.onDelete = act
		} else if ts[i].is("update") {
			key.onUpdate = act
		}
	}
	return key
}
