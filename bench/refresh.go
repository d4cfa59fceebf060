package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// withClient runs serve on the project in a folder, and gives use an analyst's connection to it.
func (b *bench) withClient(folder string, use func(client) error) (err error) {
	configuration := filepath.Join(folder, "bulkhead.yaml")
	add := exec.Command(b.binary, "user", "add", "bench", "--role", "analyst", "--replace", "--password-stdin", "-c", configuration)
	add.Stdin = strings.NewReader("a benchmark's password")
	if _, _, err := measure(add); err != nil {
		return err
	}
	serve := exec.Command(b.binary, "serve", "--sql", "127.0.0.1:0", "--http", "127.0.0.1:0", "-c", configuration)
	logs, err := serve.StderrPipe()
	if err == nil {
		err = serve.Start()
	}
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, serve.Process.Signal(syscall.SIGTERM), serve.Wait()) }()
	var entry struct{ For, Address string }
	for lines := bufio.NewScanner(logs); entry.For != "sql"; {
		if !lines.Scan() || json.Unmarshal(lines.Bytes(), &entry) != nil {
			return fmt.Errorf("serve did not start: %s", lines.Text())
		}
	}
	go func() { _, _ = io.Copy(io.Discard, logs) }()
	url := "postgres://bench:a%20benchmark's%20password@" + entry.Address + "/bulkhead?sslmode=disable"
	conn, err := pgconn.Connect(context.Background(), url)
	if err != nil {
		return err
	}
	defer conn.Close(context.Background())
	return use(client{conn, url, serve.Process.Pid})
}

type client struct {
	conn *pgconn.PgConn
	url  string
	pid  int // serve's
}

// reply is a query's rows, how long they took, and what was decided.
type reply struct {
	rows     [][][]byte
	seconds  float64
	decision string
}

func (c client) rows(sql string) ([][][]byte, error) {
	results, err := c.conn.Exec(context.Background(), sql).ReadAll()
	if err != nil {
		return nil, fmt.Errorf("%.60s: %w", sql, err)
	}
	return results[0].Rows, nil
}

func (c client) ask(sql string) (reply, error) {
	began := time.Now()
	rows, err := c.rows(sql)
	seconds := time.Since(began).Seconds()
	if err != nil {
		return reply{}, err
	}
	decision, err := c.rows("show bulkhead.last_decision")
	if err != nil {
		return reply{}, err
	}
	return reply{rows, seconds, string(decision[0][0])}, nil
}

// readYourWrites times a query that follows a commit of one row, in a table of a hundredth of the usual rows.
func readYourWrites(h *hub) error {
	const writes, targetMilliseconds = 200, 100
	rows := h.bench.rows / 100
	want, err := h.change(insertExams("1", strconv.Itoa(rows)))
	if err = errors.Join(err, h.configure("log\n    refresh: {freshness: 0s, budget: 1m}")); err != nil {
		return err
	}
	if _, err := h.load(h.folder, want); err != nil {
		return err
	}
	return h.withClient(h.folder, func(c client) error {
		var stalled, unchanged []float64
		for id := rows + 1; id <= rows+writes; id++ {
			if _, err := h.value(fmt.Sprintf("insert into exam values ('HEI1', %d, 1, 1, 1, 1, '2020-01-01', '2020-01-01', 1, 1, 'Hall', false)", id)); err != nil {
				return err
			}
			for _, times := range []*[]float64{&stalled, &unchanged} {
				r, err := c.ask(fmt.Sprint("select grade from exam where exam_id = ", id))
				if err != nil || len(r.rows) != 1 {
					return errors.Join(err, fmt.Errorf("exam %d was not read after its commit (%s)", id, r.decision))
				}
				*times = append(*times, 1000*r.seconds)
			}
		}
		slices.Sort(stalled)
		slices.Sort(unchanged)
		detail := fmt.Sprintf("median of %d; 95%% within %.0f ms", writes, stalled[writes*95/100])
		h.report(line{"read-your-writes after a one-row commit", detail, stalled[writes/2], targetMilliseconds, " ms"})
		h.report(line{"read-your-writes with no change", fmt.Sprint("median of ", writes), unchanged[writes/2], 0, " ms"})
		return nil
	})
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Sync(), target.Close())
}
