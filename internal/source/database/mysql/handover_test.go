package mysql

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/bulkhead/bulkhead/internal/source/database"
	"github.com/bulkhead/bulkhead/internal/testserver"
)

func TestSnapshotKnowsItsPlaceAmidWrites(t *testing.T) {
	onBoth(t, func(t *testing.T, db *testserver.Database) { testHandover(t, db, 25) })
}

// write keeps one session busy until the context ends.
func write(ctx context.Context, t *testing.T, s *testserver.Session, writer int) {
	random := rand.New(rand.NewPCG(uint64(writer), 0))
	for n := 0; ctx.Err() == nil; n++ {
		id := writer*100 + random.IntN(5)
		upsert := fmt.Sprintf("insert into t values (%d, 0) on duplicate key update n = n + 1", id)
		xid := fmt.Sprintf("'writer %d'", writer)
		statements := [][]string{
			{upsert},
			{upsert},
			{fmt.Sprintf("delete from t where id = %d", id)},
			{fmt.Sprintf("update ignore t set id = id ^ 1 where id = %d", id)},
			{"begin", upsert, "insert into keyless values (1)", "commit"},
		}[random.IntN(5)]
		switch n % 40 {
		case 19:
			statements = []string{"insert into keyless values (2)"}
		case 39:
			statements = []string{"xa start " + xid, upsert, "xa end " + xid, "xa prepare " + xid, "xa commit " + xid}
		}
		for _, statement := range statements {
			if _, err := s.Try(context.WithoutCancel(ctx), statement); err != nil {
				t.Error(err)
				return
			}
		}
	}
}

// testHandover requires that each snapshot is just what the commits that it sees have made.
func testHandover(t *testing.T, db *testserver.Database, rounds int) {
	db.Exec(t, "create table t (id int primary key, n int)", "create table keyless (n int)")
	f := follow(t, db.URL, "t", "keyless")
	db.Session(t).Exec(t, "begin", "insert into t values (-1, 0)") // stays open, and must delay nothing
	ctx, stop := context.WithCancel(t.Context())
	var writers sync.WaitGroup
	defer writers.Wait()
	defer stop()
	for writer := range 4 {
		s := db.Session(t)
		s.Exec(t, "set session transaction isolation level read committed")
		writers.Go(func() { write(ctx, t, s, writer) })
	}
	state := map[string]int{}
	apply := func(commit recordedCommit) {
		for _, c := range commit.changes {
			if c.op != database.Insert {
				state[c.table+c.old]--
			}
			if c.op != database.Delete {
				state[c.table+c.new]++
			}
		}
		maps.DeleteFunc(state, func(_ string, n int) bool { return n == 0 })
	}
	for range rounds {
		s, err := f.log.Snapshot(t.Context(), true)
		check(t, err)
		commits := f.drain(t).commits
		for ; len(commits) > 0 && s.Sees(commits[0].Commit); commits = commits[1:] {
			apply(commits[0])
		}
		copied := map[string]int{}
		for _, table := range f.tables {
			for _, line := range lines(t, s, database.Rows{Table: table}) {
				copied[table.Name+line]++
			}
		}
		equal(t, "snapshot", copied, state)
		check(t, s.Close())
		for _, commit := range commits {
			apply(commit)
		}
	}
	if len(state) == 0 {
		t.Fatal("nothing was written")
	}
}

// TestWindowFindsThePlace takes a snapshot at each place of one history, and lets the rows tell which.
func TestWindowFindsThePlace(t *testing.T) {
	onBoth(t, func(t *testing.T, db *testserver.Database) {
		db.Exec(t, "create table t (id int primary key, n int)", "create table keyless (n int)", "insert into t values (1, 0)")
		f := follow(t, db.URL, "t", "keyless")
		start, err := parsePosition(f.position.At)
		check(t, err)
		history := []struct {
			statement string
			found     int // the first place with the same rows, or -1 if that leaves a doubt
		}{
			{"do 0", 0},
			{"update t set n = null", 1},
			{"update t set n = 0", 0},
			{"update t set id = 2", 3},
			{"insert into t values (3, 3)", -1},
			{"insert into keyless values (1)", -1},
			{"delete from t", 6},
		}
		var snapshots []*conn
		var places []place
		for _, h := range history {
			db.Exec(t, h.statement)
			c := connect(t, db.URL)
			check(t, c.begin(t.Context()))
			end, err := c.end(t.Context())
			check(t, err)
			snapshots, places = append(snapshots, c), append(places, end.place)
		}
		for i, h := range history {
			w := &window{}
			check(t, f.log.Drain(t.Context(), f.position, f.tables, w))
			found, doubtful, err := w.find(t.Context(), snapshots[i], start.place)
			check(t, err)
			equal(t, "doubt after "+h.statement, doubtful != nil, h.found < 0)
			if h.found >= 0 {
				equal(t, "place after "+h.statement, found, places[h.found])
			}
		}
	})
}
