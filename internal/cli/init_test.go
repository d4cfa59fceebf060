package cli

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testserver"
)

// shops has a store that refers to its staff and they to it, and rentals that reach a store in three ways.
var shops = []string{
	"create table store (store_id integer primary key, manager_id integer)",
	"create table staff (staff_id integer primary key, store_id integer not null, foreign key (store_id) references store (store_id))",
	"create table film (film_id integer primary key, title varchar(50) not null unique, rate decimal(4,2))",
	"create table customer (customer_id integer primary key, store_id integer not null, foreign key (store_id) references store (store_id))",
	`create table inventory (inventory_id integer primary key, film_id integer not null, store_id integer not null,
		foreign key (film_id) references film (film_id), foreign key (store_id) references store (store_id))`,
	`create table rental (rental_id integer primary key, inventory_id integer not null, customer_id integer not null,
		staff_id integer not null, last_update timestamp, foreign key (customer_id) references customer (customer_id),
		foreign key (staff_id) references staff (staff_id), foreign key (inventory_id) references inventory (inventory_id))`,
	"create table damage (rental_id integer not null, note text, foreign key (rental_id) references rental (rental_id))",
	"insert into store values (1, 1), (2, 2)",
	"insert into staff values (1, 1), (2, 2)",
	"insert into film values (1, 'Metropolis', 0.99)",
	"insert into customer values (1, 1), (2, 2)",
	"insert into inventory values (1, 1, 1), (2, 1, 2)",
	"insert into rental values (1, 1, 2, 1, '2024-01-31 09:30:00'), (2, 1, 2, 2, '2024-01-31 09:30:00'), (3, 2, 2, 1, '2024-01-31 09:30:00')",
	"insert into damage values (3, 'scratch'), (3, 'scratch')",
}

// bulkhead runs a command that must end with a status, and gives all that it printed.
func bulkhead(t *testing.T, status int, args ...string) string {
	t.Helper()
	var out bytes.Buffer
	if got := (&app{stdout: &out, stderr: &out}).run(t.Context(), args); got != status {
		t.Fatalf("%s: status %d, want %d:\n%s", args[0], got, status, &out)
	}
	if strings.Contains(out.String(), testserver.Password) {
		t.Errorf("%s printed the password:\n%s", args[0], &out)
	}
	return out.String()
}

func mustHave(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func writtenConfig(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile(defaultConfig)
	if err != nil {
		t.Fatal(err)
	}
	if bytes.Contains(text, []byte(testserver.Password)) {
		t.Errorf("the configuration has the password:\n%s", text)
	}
	return string(text)
}

// initShops proposes a configuration for the shops, and loads it with each of two ways to a rental's store.
func initShops(t *testing.T, url, tenant string) string {
	t.Helper()
	bulkhead(t, 0, "init", "--from", url, "--tenant", tenant)
	text := writtenConfig(t)
	mustHave(t, text, "unique: [[title]]", "rate: decimal(4,2)", "# changes: {cursor: last_update}")
	bulkhead(t, 0, "load")
	rows := func(table string, want ...string) {
		t.Helper()
		var status struct {
			Tables []struct {
				Fragments []struct {
					Fragment string
					Rows     json.Number `json:"published_rows"`
				}
			}
		}
		if err := json.Unmarshal([]byte(bulkhead(t, 0, "status", "--json", "--table", table)), &status); err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, f := range status.Tables[0].Fragments {
			got = append(got, f.Fragment+"="+f.Rows.String())
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s has %v, want %v", table, got, want)
		}
	}
	rows("rental", "1=2", "2=1")
	rows("damage", "2=2")
	rows("film", "(all)=1")

	edited := strings.NewReplacer("fragment: {via: inventory}", "# fragment: {via: inventory}", "# fragment: {via: customer}", "fragment: {via: customer}").Replace(text)
	if err := os.WriteFile(defaultConfig, []byte(edited), 0o600); err != nil {
		t.Fatal(err)
	}
	bulkhead(t, 0, "load")
	rows("rental", "2=3")
	return text
}

func TestInitFromServer(t *testing.T) {
	for engine, tenant := range map[testserver.Engine]string{testserver.Postgres: "store", testserver.MariaDB: "store_id"} {
		t.Run(string(engine), func(t *testing.T) {
			db := testserver.Shared(t, engine).Database(t)
			db.Exec(t, shops...)
			db.Exec(t, "alter table store add foreign key (manager_id) references staff (staff_id)")
			t.Chdir(t.TempDir())
			t.Setenv("SHOPS_URL", db.URL)
			mustHave(t, initShops(t, db.URL, tenant), `database: "${SHOPS_URL}"`, "# changes: log", "manager: {columns: [manager_id], table: staff}")
		})
	}
}

func TestInitFromSQLite(t *testing.T) {
	t.Chdir(t.TempDir())
	bulkhead(t, 1, "init", "--from", "sqlite:shops.db")
	db, err := sql.Open("sqlite3", "shops.db")
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if _, err := db.Exec(strings.Join(shops, ";") + "; create table untyped (shop references store); insert into untyped values (1)"); err != nil {
		t.Fatal(err)
	}
	text := initShops(t, "sqlite:shops.db", "store")
	if mustHave(t, text, `database: "sqlite:shops.db"`, "fragment: {by: [shop]}"); strings.Contains(text, "changes: log") {
		t.Errorf("a log is suggested:\n%s", text)
	}
}

func TestInitFromAnAwkwardCatalog(t *testing.T) {
	db := testserver.Shared(t, testserver.Postgres).Database(t)
	db.Exec(t,
		`create schema sales`, `create schema "a.b"`,
		`create table org (id integer primary key, code text not null unique)`,
		`create table sales.org (id integer primary key, email text unique, unique (id))`,
		`create table "a.b"."Order ""Lines"" ${X}" ("No" integer, "no" integer, "fee$" numeric, "a: #b" text[], "select" text references org (code),
			"two`+"\n"+`lines" text references sales.org (email), primary key ("no", "No"))`,
		`create table sales.note (a integer, b integer, day date, foreign key (a, b) references "a.b"."Order ""Lines"" ${X}" ("No", "no"))`,
		`create table loose (serial bigint not null unique, parent integer references loose (serial))`,
		`create table day (at timestamp primary key)`, `create table shift (day date references day)`, `create table nothing ()`,
		`insert into org values (1, 'north')`, `insert into sales.org values (7, 'a@example.com')`,
		`insert into "a.b"."Order ""Lines"" ${X}" values (1, 2, 0.125, '{x}', 'north', 'a@example.com')`,
		`insert into sales.note values (1, 2, null)`, `insert into loose values (1, 1)`,
	)
	t.Chdir(t.TempDir())
	t.Setenv("DATABASE_URL", "")
	mustHave(t, bulkhead(t, 2, "init", "--from", db.URL, "--tenant", "orgs"), "did you mean org?")
	mustHave(t, bulkhead(t, 0, "init", "--from", db.URL, "--tenant", "public.org"),
		"export DATABASE_URL=", "a reference can only match a key, and [email] is not that table's", "day is date and the key there is timestamp")
	mustHave(t, writtenConfig(t), "key: [code]", "unique: [[id]]", "key: [serial]")
	t.Setenv("DATABASE_URL", db.URL)
	bulkhead(t, 0, "load")
	mustHave(t, bulkhead(t, 0, "status", "--json", "--table", "note"), `"north"`)
	mustHave(t, bulkhead(t, 0, "query", "--csv", `select l."No", l.no_2, l.fee, o.id from "Order ""Lines"" ${X}" l join sales_org o on email = two_lines`), "1,2,0.125,7")
}

func TestURLsThatHoldAPassword(t *testing.T) {
	for url, want := range map[string]bool{
		"postgres://me@db:5432/shop?sslmode=disable": false,
		"mysql://db/shop":                      false,
		"postgres://me:pw@db/shop":             true,
		"postgres://me:p/w?@db/shop":           true,
		"postgres://db/shop?user=a&password=b": true,
		"postgres://db/shop?%70assword=b":      true,
	} {
		if secretPart.MatchString(url) != want {
			t.Errorf("%s: want %v", url, want)
		}
	}
}
