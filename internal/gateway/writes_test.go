package gateway

import (
	"fmt"
	"strconv"
	"sync"
	"testing"

	"github.com/bulkhead/bulkhead/internal/service"
	"github.com/bulkhead/bulkhead/internal/testserver"
)

// startWithSales adds a table that is read from PostgreSQL's log, and must never be behind.
func startWithSales(t *testing.T) (*project, *testserver.Database) {
	db := testserver.Shared(t, testserver.Postgres).Database(t)
	db.Exec(t, "create table sale (id integer primary key, amount integer)")
	p := start(t)
	p.reload(fmt.Sprintf(`sources: {hub: {database: %q, timeout: 10m}}
tables:
  sale: {source: hub, changes: log, columns: {id: integer, amount: integer}, key: [id], refresh: {freshness: 0s, budget: 5m}}
`, db.URL))
	_, err := p.service.Load(t.Context(), service.LoadOptions{AllowDrop: true})
	must(t, err)
	return p, db
}

func TestAThousandWritesAreEachReadAtOnce(t *testing.T) {
	p, db := startWithSales(t)
	const clients, writes = 20, 50
	var all sync.WaitGroup
	for id := range clients {
		writer, reader := db.Session(t), p.connect("analyst")
		all.Go(func() {
			for write := range writes {
				statement := fmt.Sprintf("insert into sale values (%d, %d) on conflict (id) do update set amount = excluded.amount", id, write)
				_, err := writer.Try(t.Context(), statement)
				read := -1
				if err == nil {
					err = reader.QueryRow(t.Context(), "select amount from sale where id = $1", id).Scan(&read)
				}
				if err != nil || read != write || reader.notices != nil {
					t.Errorf("client %d wrote %d and read %d: %v, %q", id, write, read, err, reader.notices)
					return
				}
			}
		})
	}
	all.Wait()
}

func TestFiftyClientsShareAtMostTwoCycles(t *testing.T) {
	p, db := startWithSales(t)
	readers := make([]*client, 50)
	for i := range readers {
		readers[i] = p.connect("analyst")
	}
	cycles := func() int {
		n, err := strconv.Atoi(readers[0].ask("select max(cycle) from bulkhead.history"))
		must(t, err)
		return n
	}
	before := cycles()
	db.Exec(t, "insert into sale select generate_series(1, 1000)")
	var all sync.WaitGroup
	for _, reader := range readers {
		all.Go(func() {
			if got := reader.ask("select count(*) from sale"); got != "1000" {
				t.Errorf("a client counted %s", got)
			}
		})
	}
	if all.Wait(); cycles() > before+2 {
		t.Errorf("they took %d cycles", cycles()-before)
	}
}
