package acceptance

import (
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/service"
)

// The engine keeps a block in memory for each column that it writes.
func TestTheWidestTableOutgrowsALoadsSmallLimitAndStillLoads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // the limit grows with it
	names := make([]string, catalog.MaxColumns)
	for i := range names {
		names[i] = "c" + strconv.Itoa(i)
	}
	p := newProject(t, "tables: {wide: {source: drop, from: wide.csv, columns: {"+strings.Join(names, ": text, ")+": text}}}")
	p.writeRows("wide.csv", strings.Join(names, ","), 200, func(int) string { return strings.Repeat("some text of length,", len(names)-1) + "last" })
	cat, err := config.Load(p.configFile())
	p.must(err)
	var statements []string
	p.open, err = service.Open(t.Context(), cat, service.Options{Write: true, Brief: true, Trace: func(statement string, _ time.Duration) {
		statements = append(statements, statement)
	}})
	p.must(err)
	p.load()
	p.close()
	p.same("rows", p.query("select count(*), max(c4095) from wide"), []string{"200,last"})
	if !slices.Contains(statements, "loosen") {
		t.Errorf("the limit was never lifted: %v", statements)
	}
}
