// Package model is a plain, in-memory statement of what a cycle must do, for
// tests to compare the product with. It shares no code with the product, and
// works everything out afresh in each cycle.
package model

import (
	"slices"
	"strconv"
	"strings"
)

// The fragments that are no tenant.
const (
	All  = "(all)"
	None = "(none)"
)

// Org is the one column of text, and names a tenant. All others are integers.
const Org = "org"

// Tag is a column of the tables without a key, and differs from file to file.
// Equal rows in two files cannot be told apart, so no rule could say which of them went.
const Tag = "tag"

// Table is a table and its rules.
type Table struct {
	Name       string
	PerTenant  bool // the path supplies Org
	Append     bool
	Columns    []string
	NotNull    []string // beside the key
	Key        []string
	Unique     []string
	References []Reference
	Checks     []Condition

	By    []string
	Cases []Condition
	Via   string // the name of a reference
}

// Reference says that Columns match the key of Table.
type Reference struct {
	Name, Table string
	Columns     []string
	Warn        bool
}

// Condition says that a column is between Low and High.
type Condition struct {
	Name, Column string
	Low, High    int
	Warn         bool
}

// Values are a row's readable cells. A null is the empty string.
type Values map[string]string

// Tuple joins the values of columns. It is empty if one is null.
func (v Values) Tuple(columns []string) string {
	parts := v.Pick(columns)
	if slices.Contains(parts, "") {
		return ""
	}
	return strings.Join(parts, "/")
}

// Pick returns the values of columns.
func (v Values) Pick(columns []string) []string {
	parts := make([]string, len(columns))
	for i, c := range columns {
		parts[i] = v[c]
	}
	return parts
}

// test gives SQL's three answers: true, false, or not known.
func (c Condition) test(v Values) (holds, known bool) {
	n, err := strconv.Atoi(v[c.Column])
	return err == nil && c.Low <= n && n <= c.High, err == nil
}

// Line is one line of a file.
type Line struct {
	Cells   Values // as they are spelled
	Garbled bool   // it cannot be split into the header's columns
	Delete  bool   // it marks a delete, in a table that appends
}

// File is one file of a table.
type File struct {
	Tenant string // that its path names, if any
	Broken bool   // it cannot be read
	Lines  []Line

	tag string
}

// Files are a table's files, by path.
type Files map[string]*File

// Source has the files of each table.
type Source map[string]Files

// Target names a fragment of a table.
type Target struct{ Table, Fragment string }

// Schema has every kind of fragment, rule and file. Parents come before the tables that are fragmented by them.
func Schema() []*Table {
	id, ownID, org := []string{"id"}, []string{Org, "id"}, []string{Org}
	ref := func(column, table string) Reference {
		return Reference{Name: column, Table: table, Columns: []string{column}}
	}
	own := func(column, table string) Reference {
		return Reference{Name: column, Table: table, Columns: []string{Org, column}}
	}
	inRange := Condition{Name: "in_range", Column: "n", Low: 1, High: 8}
	usual := Condition{Name: "usual", Column: "n", Low: 2, High: 9, Warn: true}
	return []*Table{
		{Name: "course", Columns: []string{"id", "n"}, Key: id, NotNull: []string{"n"}, Checks: []Condition{inRange}},
		{Name: "student", PerTenant: true, Columns: []string{Org, "id", "badge", "mentor", "n"}, Key: ownID, By: org,
			Unique: []string{Org, "badge"}, References: []Reference{own("mentor", "student")}, Checks: []Condition{inRange}},
		{Name: "exam", PerTenant: true, Columns: []string{Org, "id", "student", "course", "n"}, Key: ownID, Via: "student",
			NotNull: []string{"student"}, References: []Reference{own("student", "student"), ref("course", "course")},
			Checks: []Condition{inRange, usual}},
		{Name: "visit", PerTenant: true, Columns: []string{Org, "student", "n", Tag}, By: org,
			References: []Reference{own("student", "student")}, Checks: []Condition{inRange}},
		{Name: "event", PerTenant: true, Append: true, Columns: []string{Org, "id", "student", "n"}, Key: ownID, By: org,
			References: []Reference{own("student", "student")}, Checks: []Condition{inRange}},
		{Name: "staff", Columns: []string{"id", Org, "badge", "team", "boss", "n"}, Key: id, By: org, Unique: []string{"badge"},
			References: []Reference{ref("team", "team"), ref("boss", "staff")}, Checks: []Condition{inRange}},
		{Name: "team", Columns: []string{"id", "head", "n"}, Key: id, References: []Reference{ref("head", "staff")},
			Cases: []Condition{{Name: "A", Column: "n", Low: 2, High: 4}, {Name: "large", Column: "n", Low: 5, High: 9},
				{Name: "huge", Column: "n", Low: 9, High: 9}}},
		{Name: "task", Columns: []string{"id", "staff", "course", "n"}, Key: id, Via: "staff", Checks: []Condition{inRange},
			References: []Reference{ref("staff", "staff"), {Name: "course", Table: "course", Columns: []string{"course"}, Warn: true}}},
		{Name: "note", Columns: []string{"task", "n", Tag}, Via: "task", References: []Reference{ref("task", "task")},
			Checks: []Condition{inRange}},
		{Name: "ledger", Append: true, Columns: []string{"id", Org, "staff", "n"}, Key: id, By: []string{Org, "n"},
			References: []Reference{ref("staff", "staff")}, Checks: []Condition{inRange}},
	}
}
