package mysql

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/source/database"
	"github.com/bulkhead/bulkhead/internal/testserver"
)

func TestBadURLsAreRefusedWithoutThePassword(t *testing.T) {
	for url, want := range map[string]string{
		"mysql://ann:hunter2%zz@db/x":                  "malformed",
		"mysql://ann:12/hunter2@db/x":                  "malformed",
		"mysql://ann:12?hunter2@db/x":                  "malformed",
		"mysql://ann:12#hunter2@db/x":                  "malformed",
		"mysql://ann:hunter2@tcp(db:3306)/x":           "malformed",
		"mysql://ann:hunter2@db":                       "names no database",
		"mysql://ann@db/x?hunter2":                     "unknown option",
		"mysql://ann@db/x?ssl-mode=hunter2":            "must be disabled",
		"mysql://ann:hunter2@db/x?ssl-ca=conn_test.go": "no certificate",
	} {
		_, err := parseURL(catalog.Secret(url))
		if mentions(t, err, want); strings.Contains(err.Error(), "hunter2") {
			t.Errorf("the password is in %v", err)
		}
	}
}

func TestSomethingElseOnThePort(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			_, _ = io.WriteString(conn, "220 mail is ready\r\n")
			conn.Close()
		}
	}()
	_, err = Connect(t.Context(), database.Options{URL: catalog.Secret("mysql://ann@" + listener.Addr().String() + "/x")})
	mentions(t, err, "not MySQL or MariaDB")
}

func TestConnectionFaults(t *testing.T) {
	onBoth(t, func(t *testing.T, db *testserver.Database) {
		_, err := Connect(t.Context(), database.Options{URL: catalog.Secret(strings.Replace(db.URL, testserver.Password, "hunter2", 1))})
		if mentions(t, err, "Access denied"); database.IsTransient(err) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("a wrong password gave %v", err)
		}
		db.Exec(t, "create table t (s longtext)")
		proxy := db.Server.Proxy(t)
		f := follow(t, db.URLThrough(proxy), "t")
		db.Exec(t, "insert into t values (repeat('x', 200000))")
		proxy.CutAfter(100_000)
		r := &recorder{}
		if err := f.log.Drain(t.Context(), f.position, f.tables, r); !database.IsTransient(err) || len(r.changes()) > 0 {
			t.Errorf("a cut stream gave %v", err)
		}
		proxy.Resume()
		c := connect(t, db.URLThrough(proxy))
		proxy.Hang()
		_, err = Connect(t.Context(), database.Options{URL: catalog.Secret(db.URLThrough(proxy)), Timeout: 50 * time.Millisecond})
		if !errors.Is(err, database.ErrSilent) || !database.IsTransient(err) {
			t.Errorf("a silent server gave %v", err)
		}
		brief, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		if _, err := c.Tables(brief); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("an ended context gave %v", err)
		}
	})
}

// selfSigned writes a certificate with its key, for a host that is not the server's.
func selfSigned(t *testing.T) string {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "db.test"}, DNSNames: []string{"db.test"},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	check(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	check(t, err)
	path := filepath.Join(t.TempDir(), "both.pem")
	check(t, os.WriteFile(path, append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...), 0o600))
	return path
}

// testTLS is for a server that has this certificate, and trusts it.
func testTLS(t *testing.T, db *testserver.Database, certificate string) {
	for options, encrypted := range map[string]bool{
		"": true, "ssl-mode=DISABLED": false, "sslmode=require": true, "ssl-mode=VERIFY_CA&ssl-ca=" + certificate: true,
	} {
		status, err := connect(t, db.URL+"?"+options).pairs(t.Context(), "show session status like 'Ssl_cipher'")
		check(t, err)
		equal(t, "encrypted with "+options, status["Ssl_cipher"] != "", encrypted)
	}
	strict := limitedUser(t, db, "select on "+db.Name+".*")
	db.Exec(t, "alter user "+connect(t, strict).account+" require x509")
	connect(t, strict+"?ssl-cert="+certificate)
	for url, want := range map[string]string{
		db.URL + "?ssl-ca=" + selfSigned(t):                        "unknown authority",
		db.URL + "?ssl-mode=verify_identity&ssl-ca=" + certificate: "127.0.0.1",
		strict: "Access denied",
	} {
		_, err := Connect(t.Context(), database.Options{URL: catalog.Secret(url)})
		mentions(t, err, want)
	}
}

func TestServerWithoutBinlogOrTLS(t *testing.T) {
	t.Parallel()
	db := testserver.New(t, testserver.MariaDB, "skip-log-bin", "skip-ssl").Database(t)
	c := connect(t, db.URL)
	mentions(t, c.InspectLog(t.Context()), "log_bin")
	_, err := c.Log(t.Context())
	mentions(t, err, "keeps no binlog")
	_, err = Connect(t.Context(), database.Options{URL: catalog.Secret(db.URL + "?ssl-mode=required")})
	mentions(t, err, "does not offer")
}
