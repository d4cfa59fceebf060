package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// generateTPCDS writes each table that the paper's queries read as Parquet, with its columns' types, and
// those queries. The pending sales are chosen by hash, so that they fall in the dates that the queries ask for.
const generateTPCDS = `
import duckdb, json, os, sys
folder, scale = sys.argv[1], float(sys.argv[2])
db = duckdb.connect(os.path.join(folder, "all.duckdb"))
db.sql(f"call dsdgen(sf = {scale})")
sales = {
    "store_sales": (200000, "ss_item_sk, ss_ticket_number"),
    "catalog_sales": (200000, "cs_item_sk, cs_order_number"),
    "web_sales": (300000, "ws_item_sk, ws_order_number"),
}
others = "customer customer_address customer_demographics date_dim inventory item ship_mode store warehouse web_site".split()
tables = []
for table in others + list(sales):
    path = os.path.join(folder, table)
    columns = [{"name": c[0], "type": c[1]} for c in db.sql(f"describe {table}").fetchall()]
    pending, key = sales.get(table, (0, ""))
    pending = round(pending * scale)
    tables.append({"name": table, "columns": columns, "key": key, "pending": pending})
    if pending:
        db.sql(f"create table later as select * from {table} order by hash({key}), {key} limit {pending}")
        db.sql(f"copy later to '{path}.2.parquet'")
        db.sql(f"copy (from {table} anti join later using ({key})) to '{path}.1.parquet'")
        db.sql("drop table later")
    else:
        db.sql(f"copy {table} to '{path}.1.parquet'")
queries = dict(db.sql("select query_nr, query from tpcds_queries()").fetchall())
db.close()
os.remove(os.path.join(folder, "all.duckdb"))
with open(os.path.join(folder, "contents.json"), "w") as out:
    json.dump({"tables": tables, "queries": queries}, out)
`

// tpcdsData is what generateTPCDS wrote.
type tpcdsData struct {
	folder  string
	Tables  []tpcdsTable
	Queries map[int]string
}

type tpcdsTable struct {
	Name, Key string
	Columns   []struct{ Name, Type string }
	Pending   int
}

// findTPCDS generates the data the first time, into the user's cache. The generator is in an old build of DuckDB.
func findTPCDS(scale float64) (*tpcdsData, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	factor := strconv.FormatFloat(scale, 'f', -1, 64)
	data := &tpcdsData{folder: filepath.Join(cache, "bulkhead", "tpcds-"+factor)}
	if data.read() == nil {
		return data, nil
	}
	tool := filepath.Join(cache, "bulkhead", "tpcds-tool")
	python := filepath.Join(tool, "bin", "python")
	if _, err := os.Stat(python); err != nil {
		if _, _, err := measure(exec.Command("micromamba", "create", "--yes", "--quiet", "--prefix", tool,
			"--override-channels", "--channel", "conda-forge", "python=3.10", "python-duckdb=1.1.3")); err != nil {
			return nil, fmt.Errorf("install the generator of TPC-DS, which needs micromamba: %w", err)
		}
	}
	log.Printf("generating TPC-DS into %s", data.folder)
	if err := errors.Join(os.RemoveAll(data.folder), os.MkdirAll(data.folder, 0o750)); err != nil {
		return nil, err
	}
	if _, _, err := measure(exec.Command("nice", "-n", "19", python, "-c", generateTPCDS, data.folder, factor)); err != nil {
		return nil, err
	}
	return data, data.read()
}

func (d *tpcdsData) read() error {
	contents, err := os.ReadFile(filepath.Join(d.folder, "contents.json"))
	if err != nil {
		return err
	}
	return json.Unmarshal(contents, d)
}

// configuration gives each table of sales a source of its own, and the policy that refresh has for it.
func (d *tpcdsData) configuration(refresh func(table string) string) string {
	var sources, tables strings.Builder
	for _, t := range d.Tables {
		var columns []string
		for _, c := range t.Columns {
			columns = append(columns, fmt.Sprintf("%s: %q", c.Name, strings.ReplaceAll(strings.ToLower(c.Type), "varchar", "text")))
		}
		source, rules := "dimensions", "refresh: {every: 1d}"
		if t.Pending > 0 {
			source, rules = t.Name, fmt.Sprintf("changes: append, key: [%s], refresh: {every: 1d, %s}", t.Key, refresh(t.Name))
			fmt.Fprintf(&sources, "  %s: {files: incoming}\n", source)
		}
		fmt.Fprintf(&tables, "  %[1]s: {source: %s, from: %[1]s.*.parquet, %[3]s, columns: {%s}}\n", t.Name, source, rules, strings.Join(columns, ", "))
	}
	return "sources:\n  dimensions: {files: incoming}\n" + sources.String() + "tables:\n" + tables.String()
}
