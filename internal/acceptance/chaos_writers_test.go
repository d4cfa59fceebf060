package acceptance

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/testserver"
)

// Money lies in accounts, vaults and coins, and every transaction only moves it. Coins have no key.
const (
	accounts, vaults = 2000, 50
	allMoney         = 100 * (accounts + vaults)
)

func openBank(t *testing.T, db *testserver.Database) {
	db.Exec(t, "create table account (id bigint primary key, branch varchar(10) not null, balance bigint not null, note text)",
		"create table vault (id integer primary key, balance bigint not null)",
		"create table coin (worth integer not null)",
		"create table visit (id bigint primary key, times integer not null, seen_at timestamp(6) not null)")
	if db.Server.Engine == testserver.Postgres {
		db.Exec(t, "alter table coin replica identity full", "alter table account alter note set storage external")
	}
	rows := make([]string, accounts)
	for id := range rows {
		rows[id] = fmt.Sprintf("(%d, 'b%d', 100, null)", id*1_000_000, id%4)
	}
	db.Exec(t, "insert into account values "+strings.Join(rows, ", "))
	for id := range vaults {
		rows[id] = fmt.Sprintf("(%d, 100)", id)
	}
	db.Exec(t, "insert into vault values "+strings.Join(rows[:vaults], ", "))
}

// tellers write to the bank until they are stopped.
type tellers struct {
	commits atomic.Int64
	stop    func()
}

func startTellers(t *testing.T, db *testserver.Database, seed uint64) *tellers {
	const count, pace = 3, 10 * time.Millisecond
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	all := &tellers{stop: func() { cancel(); running.Wait() }}
	t.Cleanup(all.stop)
	for i := range uint64(count) {
		running.Go(func() {
			w := &teller{db: db, random: rand.New(rand.NewPCG(seed, i+1))}
			for tick := time.Tick(pace); ctx.Err() == nil; <-tick {
				if w.transact() {
					all.commits.Add(1)
				}
			}
			w.leave()
		})
	}
	return all
}

// teller is one writer. After any error, a deadlock as much as a restart, it connects again.
type teller struct {
	db      *testserver.Database
	random  *rand.Rand
	session *testserver.Session
}

func (w *teller) leave() {
	if w.session != nil {
		w.session.Close()
		w.session = nil
	}
}

// do runs a statement, unless an earlier one of the transaction failed. It is never
// cancelled, so that no commit is still under way once the tellers have stopped.
func (w *teller) do(format string, args ...any) [][]string {
	if w.session == nil {
		return nil
	}
	rows, err := w.session.Try(context.Background(), fmt.Sprintf(format, args...))
	if err != nil {
		w.leave()
	}
	return rows
}

func (w *teller) transact() (committed bool) {
	if w.session == nil {
		w.session, _ = w.db.Connect(context.Background()) // it stays nil while the server is down
	}
	w.do("begin")
	for range 1 + w.random.IntN(3) {
		if found := w.do("select id, balance from account where id >= %d order by id limit 1 for update", w.anyID()); len(found) > 0 {
			w.step(found[0][0], found[0][1])
		}
	}
	if w.random.IntN(10) == 0 {
		w.do("update vault set balance = 0 where id = %d", w.random.IntN(vaults))
		w.do("rollback")
		return false
	}
	w.do("commit")
	return w.session != nil
}

func (w *teller) anyID() int { return w.random.IntN(accounts * 1_000_000) }

// melt deletes the coins of one worth, and says how many there were.
func (w *teller) melt(worth int) (coins int) {
	if w.db.Server.Engine != testserver.MySQL {
		return len(w.do("delete from coin where worth = %d returning worth", worth))
	}
	w.do("delete from coin where worth = %d", worth)
	if count := w.do("select row_count()"); len(count) > 0 {
		coins, _ = strconv.Atoi(count[0][0]) // it is a number
	}
	return coins
}

// step moves money into or out of an account that the transaction has locked.
func (w *teller) step(account, balance string) {
	amount := 1 + w.random.IntN(9)
	const pay = "update account set balance = balance - %d where id = %s"
	switch w.random.IntN(9) {
	case 0:
		w.do("update account set id = %d, branch = 'b%d' where id = %s", w.anyID(), w.random.IntN(4), account)
	case 1:
		w.do("delete from account where id = %s", account)
		w.do("insert into account values (%d, 'b%d', %s, repeat('note %d', 500))", w.anyID(), w.random.IntN(4), balance, amount)
	case 2, 3:
		w.do(pay, 2*amount, account)
		w.do("insert into coin values (%d), (%[1]d)", amount)
	case 4:
		w.do(pay, -amount*w.melt(amount), account)
	case 5:
		w.do("savepoint undone")
		w.do(pay, amount, account)
		w.do("rollback to savepoint undone")
	case 6:
		w.do("insert into visit values (%d, 1, localtimestamp(6))", w.anyID())
		w.do("update visit set times = times + 1, seen_at = localtimestamp(6) where id between %s and %[1]s + 5000000", account)
	default:
		w.do(pay, amount, account)
		w.do("update vault set balance = balance + %d where id = %d", amount, w.random.IntN(vaults))
	}
}
