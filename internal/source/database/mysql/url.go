package mysql

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"

	"github.com/bulkhead/bulkhead/internal/catalog"
)

// target is what a URL says.
type target struct {
	network, address string
	user, database   string
	password         catalog.Secret
	tls              *tls.Config // nil if TLS is off
	tlsOptional      bool
}

type tlsMode uint8

const (
	tlsPreferred tlsMode = iota
	tlsDisabled
	tlsRequired
	tlsVerifyCA
	tlsVerifyIdentity
)

// tlsModes has MySQL's own words, and those of other common clients.
var tlsModes = map[string]tlsMode{
	"preferred": tlsPreferred, "prefer": tlsPreferred,
	"disabled": tlsDisabled, "disable": tlsDisabled, "false": tlsDisabled,
	"required": tlsRequired, "require": tlsRequired, "skipverify": tlsRequired,
	"verifyca":       tlsVerifyCA,
	"verifyidentity": tlsVerifyIdentity, "verifyfull": tlsVerifyIdentity, "true": tlsVerifyIdentity,
}

var plainWord = strings.NewReplacer("-", "", "_", "")

// No error quotes the URL: in a malformed one, any part may be a piece of the password.
var (
	errURL = errors.New("the database URL is malformed; write mysql://user:password@host:3306/name, " +
		"with %-escapes for any of @ / ? # % in the password")
	errOption = errors.New("the database URL has an unknown option; the options are ssl-mode, ssl-ca, ssl-cert, ssl-key and socket")
)

func parseURL(secret catalog.Secret) (*target, error) {
	u, err := url.Parse(string(secret))
	if err != nil || u.Opaque != "" || u.Fragment != "" || strings.Contains(u.EscapedPath()+u.RawQuery, "@") {
		return nil, errURL
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return nil, errURL
	}
	options := map[string]string{}
	for name := range query {
		switch word := plainWord.Replace(strings.ToLower(name)); word {
		case "sslmode", "tls", "ssl":
			options["sslmode"] = query.Get(name)
		case "sslca", "sslcert", "sslkey", "socket":
			options[word] = query.Get(name)
		case "charset", "collation", "parsetime": // other clients need these to read text and times as we always do
		default:
			return nil, errOption
		}
	}
	password, _ := u.User.Password()
	host := cmp.Or(u.Hostname(), "localhost")
	t := &target{
		network: "tcp", address: net.JoinHostPort(host, cmp.Or(u.Port(), "3306")),
		user: u.User.Username(), password: catalog.Secret(password), database: strings.TrimPrefix(u.Path, "/"),
	}
	if t.database == "" {
		return nil, errors.New("the database URL names no database; end it with /name")
	}
	if socket := options["socket"]; socket != "" {
		t.network, t.address = "unix", socket
	}
	return t, t.configureTLS(host, options)
}

func (t *target) configureTLS(host string, options map[string]string) error {
	mode := tlsPreferred
	switch word := plainWord.Replace(strings.ToLower(options["sslmode"])); {
	case word != "":
		var known bool
		if mode, known = tlsModes[word]; !known {
			return errors.New("ssl-mode in the database URL must be disabled, preferred, required, verify_ca or verify_identity")
		}
	case options["sslca"] != "" || options["sslcert"] != "":
		mode = tlsRequired
	}
	if mode == tlsDisabled {
		return nil
	}
	config := &tls.Config{ServerName: host}
	if path := options["sslca"]; path != "" {
		mode = max(mode, tlsVerifyCA)
		pem, err := os.ReadFile(path)
		if err != nil {
			return fmt.Errorf("ssl-ca in the database URL: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return fmt.Errorf("ssl-ca in the database URL: %s holds no certificate in PEM format", path)
		}
	}
	if cert, key := options["sslcert"], options["sslkey"]; cert != "" || key != "" {
		pair, err := tls.LoadX509KeyPair(cert, cmp.Or(key, cert))
		if err != nil {
			return fmt.Errorf("ssl-cert and ssl-key in the database URL: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	config.InsecureSkipVerify = mode != tlsVerifyIdentity
	if mode == tlsVerifyCA {
		config.VerifyConnection = func(state tls.ConnectionState) error { return verifyChain(state, config.RootCAs) }
	}
	t.tls, t.tlsOptional = config, mode == tlsPreferred
	return nil
}

// verifyChain checks who signed the server's certificate, but not the name in it.
func verifyChain(state tls.ConnectionState, roots *x509.CertPool) error {
	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
	for _, certificate := range state.PeerCertificates[1:] {
		options.Intermediates.AddCert(certificate)
	}
	_, err := state.PeerCertificates[0].Verify(options)
	return err
}
