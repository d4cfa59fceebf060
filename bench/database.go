package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"github.com/bulkhead/bulkhead/internal/testserver"
)

const (
	// wantedRate is how many changes of the log a load should take in a second.
	wantedRate = 50_000
	// changesPerTransaction is the size of the transactions whose rate is measured.
	changesPerTransaction = 100
)

// hub is a PostgreSQL database with the fact table, and a project that reads it.
type hub struct {
	*bench
	url     string
	session *testserver.Session
	rows    int
}

// onPostgres gives a suite a server of its own, and half of the rows that files have.
func onPostgres(run func(*hub) error) func(*bench) error {
	return func(b *bench) error {
		server, err := testserver.Launch(testserver.Postgres, "max_wal_size=8GB", "autovacuum=off")
		if err != nil {
			return err
		}
		defer server.Close()
		db, err := server.CreateDatabase(context.Background())
		if err != nil {
			return err
		}
		h := &hub{bench: b, url: db.URL, rows: b.rows / 2}
		if h.session, err = db.Connect(context.Background()); err != nil {
			return err
		}
		defer h.session.Close()
		if _, err := h.value(examTable); err != nil {
			return err
		}
		if err := os.MkdirAll(b.folder, 0o750); err != nil {
			return err
		}
		return run(h)
	}
}

const examTable = `create table exam (institution text, exam_id bigint, student_id integer, course_id integer, grade integer,
	attempt integer, taken_on date, recorded_at timestamp, fee decimal(7,2), points decimal(5,2), room text, retake boolean,
	primary key (exam_id, institution))`

// insertExams makes rows like those of the files, with the tenants mixed. The bounds are SQL.
func insertExams(first, last string) string {
	return fmt.Sprintf(`insert into exam select 'HEI' || 1 + r %% %d, id, r %% %d, r / 7 %% %d, case when id %% %d = 0 then 7 else 1 + r / 11 %% 5 end,
		1 + r / 13 %% 4, taken, taken, r / 17 %% 50000 / 100.0, r / 19 %% 10001 / 100.0, 'Lecture hall ' || r / 23 %% 3000, r / 29 %% 5 = 0
		from generate_series(%s, %s) id, lateral (select abs(hashint4(id)::bigint) as r) random,
		lateral (select timestamp '2020-01-01' + r %% 100000000 * interval '1 second' as taken) moment`, tenants, students, courses, badEvery, first, last)
}

// value runs statements, and gives the first cell of what they return.
func (h *hub) value(statements string) (string, error) {
	rows, err := h.session.Try(context.Background(), statements)
	if err != nil || len(rows) == 0 {
		return "", err
	}
	return rows[0][0], nil
}

// change runs statements, lets the server come to rest, and gives what a load must then find.
func (h *hub) change(statements string) (want expected, err error) {
	for _, statement := range []string{statements, "vacuum analyze exam", "checkpoint"} {
		if _, err := h.value(statement); err != nil {
			return want, err
		}
	}
	counts, err := h.value("select count(*) || ' ' || count(*) filter (where grade = 7) from exam")
	if err == nil {
		_, err = fmt.Sscan(counts, &want.rows, &want.errors)
	}
	return want, err
}

func (h *hub) configure(changes string) error {
	project := fmt.Sprintf("sources:\n  hub: {database: %q, timeout: 5m}\ntables:\n  exam:\n    source: hub\n    changes: %s\n", h.url, changes)
	return os.WriteFile(filepath.Join(h.folder, "bulkhead.yaml"), []byte(project+examDefinition), 0o600)
}

// tool times one of PostgreSQL's own clients.
func (h *hub) tool(name string, args ...string) (cost, error) {
	path, err := testserver.PostgresTool(name)
	if err != nil {
		return cost{}, err
	}
	c, _, err := measure(exec.Command(path, append(args, "--dbname", h.url)...))
	return c, err
}

// firstDatabaseLoad compares a first load with COPY into a file, and DuckDB's own load of that.
func firstDatabaseLoad(h *hub) error {
	want, err := h.change(insertExams("1", strconv.Itoa(h.rows)))
	if err != nil {
		return err
	}
	file := filepath.Join(h.folder, "exam.csv")
	byHand := func() (cost, error) {
		copied, err := h.tool("psql", "--no-psqlrc", "--output", file, "--command", "copy exam to stdout (format csv)")
		if err != nil {
			return cost{}, err
		}
		loaded, err := h.plainLoad(fmt.Sprintf(`CREATE TABLE exam AS FROM read_csv('%s',
			header = false, auto_detect = false, columns = {institution: 'TEXT', %s})`, file, examTypes))()
		loaded.seconds += copied.seconds
		return loaded, err
	}
	by := func(changes string) func() (cost, error) {
		return func() (cost, error) {
			if err := h.configure(changes); err != nil {
				return cost{}, err
			}
			return h.freshLoad(h.folder, want)()
		}
	}
	costs, err := h.inTurns(byHand, by("snapshot"), by("log"))
	if err != nil {
		return err
	}
	size := fmt.Sprintf("%gM rows", float64(h.rows)/1e6)
	h.ratio("First load from PostgreSQL, snapshot, "+size, costs[1], costs[0], 2)
	h.ratio("First load from PostgreSQL, log, "+size, costs[2], costs[0], 2)
	return nil
}

// follow runs a first load, after which the server keeps its log.
func (h *hub) follow(rows int) error {
	want, err := h.change(insertExams("1", strconv.Itoa(rows)))
	if err == nil {
		err = h.configure("log")
	}
	if err == nil {
		_, err = h.load(h.folder, want)
	}
	return err
}

// churn changes a table of so many rows as often, in small transactions: of each ten
// changes, four insert, four update and two delete. Each round takes up where the last ended.
func churn(rows, round int) string {
	const tenth = changesPerTransaction / 10
	transactions := rows / changesPerTransaction
	return fmt.Sprintf(`do $$ begin for t in %d..%d loop
		%s;
		update exam set attempt = attempt + 1 where exam_id between %[4]d * t + %[6]d + 1 and %[4]d * (t + 1) + %[6]d;
		delete from exam where exam_id between %[5]d * t + 1 and %[5]d * (t + 1);
		commit; end loop; end $$`, round*transactions, (round+1)*transactions-1,
		insertExams(fmt.Sprintf("%d + %d * t + 1", rows, 4*tenth), fmt.Sprintf("%d + %d * (t + 1)", rows, 4*tenth)), 4*tenth, 2*tenth, rows/2)
}

// logDrain times a whole load of a backlog. It may take as long as pg_recvlogical does to write the same changes to a file.
func logDrain(h *hub) error {
	changes := h.rows / 5
	if err := h.follow(changes); err != nil {
		return err
	}
	publication, err := h.value("select pubname from pg_publication, pg_create_logical_replication_slot('plain', 'pgoutput')")
	if err != nil {
		return err
	}
	var round int
	var end string
	ours := func() (cost, error) {
		want, err := h.change(churn(changes, round))
		if round++; err == nil {
			end, err = h.value("select pg_current_wal_lsn()")
		}
		if err != nil {
			return cost{}, err
		}
		return h.load(h.folder, want)
	}
	theirs := func() (cost, error) {
		return h.tool("pg_recvlogical", "--start", "--no-loop", "--slot", "plain", "--endpos", end, "--fsync-interval", "0",
			"--file", filepath.Join(h.folder, "changes"), "--option", "proto_version=1", "--option", "publication_names="+publication)
	}
	costs, err := h.inTurns(ours, theirs)
	if err != nil {
		return err
	}
	rate, plainRate := float64(changes)/costs[0].seconds, float64(changes)/costs[1].seconds
	h.report(line{
		fmt.Sprintf("Load of %gM changes from PostgreSQL's log", float64(changes)/1e6),
		fmt.Sprintf("%.0f a second, against the lesser of %d and pg_recvlogical's %.0f", rate, wantedRate, plainRate),
		min(wantedRate, plainRate) / rate, 1, "×",
	})
	return nil
}

// largeTransaction measures the memory that one transaction over all rows takes to load.
func largeTransaction(h *hub) error {
	if err := h.follow(0); err != nil {
		return err
	}
	for _, step := range []struct{ verb, statement string }{
		{"inserts", insertExams("1", strconv.Itoa(h.rows))},
		{"updates", "update exam set attempt = attempt + 1"},
	} {
		want, err := h.change(step.statement)
		if err != nil {
			return err
		}
		c, err := h.load(h.folder, want)
		if err != nil {
			return err
		}
		what := fmt.Sprintf("Peak memory, a transaction that %s %gM rows", step.verb, float64(h.rows)/1e6)
		h.report(line{what, fmt.Sprintf("in %.1f s", c.seconds), c.peakGiB, 1, " GiB"})
	}
	return nil
}
