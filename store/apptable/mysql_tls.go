package apptable

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/go-sql-driver/mysql"
)

// sslMode is MySQL's ssl-mode. Each is stricter than those before it.
type sslMode int

const (
	unsaid sslMode = iota
	disabled
	preferred
	required
	verifyCA
	verifyIdentity
)

// sslModes has the parameters by which MySQL's and MariaDB's clients ask for TLS, with their values. All are spelled as fold gives them.
var sslModes = map[string]map[string]sslMode{
	"sslmode": {
		"disabled": disabled, "disable": disabled, "preferred": preferred, "prefer": preferred,
		"required": required, "require": required, "trust": required,
		"verifyca": verifyCA, "verifyidentity": verifyIdentity, "verifyfull": verifyIdentity,
	},
	"tls": {
		"false": disabled, "0": disabled, "preferred": preferred, "skipverify": required, "true": verifyIdentity, "1": verifyIdentity,
	},
	"ssl":                     onOrOff(required, disabled),
	"usessl":                  onOrOff(required, disabled),
	"requiressl":              onOrOff(required, unsaid),
	"verifyservercertificate": onOrOff(verifyCA, unsaid),
	"sslverifyservercert":     onOrOff(verifyIdentity, unsaid),
}

func onOrOff(on, off sslMode) map[string]sslMode {
	return map[string]sslMode{"true": on, "1": on, "false": off, "0": off}
}

func fold(word string) string {
	return strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(strings.TrimSpace(word)))
}

var aboutTLS = regexp.MustCompile(`ssl|tls|cert|keystore|truststore|encrypt`)

// tlsRequest is what a MySQL URL says about TLS. The driver knows only its own parameter, tls.
// It takes any other for a variable to set on the server, once it has signed in without TLS.
type tlsRequest struct {
	mode          sslMode // the strictest that was asked for
	off           bool    // some parameter turns TLS off
	ca, cert, key string  // files
}

// cutTLS takes the parameters that concern TLS out of a URL's query. It refuses one that it cannot honour.
func cutTLS(query string) (request tlsRequest, rest string, err error) {
	var others []string
	for pair := range strings.SplitSeq(query, "&") {
		parsed, err := url.ParseQuery(pair)
		if err != nil || strings.Contains(pair, "?") {
			return request, "", errURL
		}
		for name := range parsed {
			if !aboutTLS.MatchString(fold(name)) {
				others = append(others, pair)
			} else if err := request.add(name, parsed.Get(name)); err != nil {
				return request, "", err
			}
		}
	}
	return request, strings.Join(others, "&"), nil
}

func (r *tlsRequest) add(name, value string) error {
	if file := map[string]*string{"sslca": &r.ca, "sslcert": &r.cert, "sslkey": &r.key}[fold(name)]; file != nil {
		if value == "" {
			return fmt.Errorf("the URL's %s names no file", name)
		}
		*file = value
		return nil
	}
	modes, known := sslModes[fold(name)]
	if !known {
		return fmt.Errorf("the URL's %.60q cannot be honoured; for TLS, give ssl-mode, ssl-ca, ssl-cert and ssl-key", name)
	}
	mode, known := modes[fold(value)]
	if !known {
		return fmt.Errorf(
			"the URL's %s has an unknown value; write ssl-mode=DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY", name)
	}
	r.mode, r.off = max(r.mode, mode), r.off || mode == disabled
	return nil
}

// apply sets the driver up to connect as was asked, or not at all.
func (r tlsRequest) apply(config *mysql.Config, host string) error {
	mode := r.mode
	if r.ca != "" {
		mode = max(mode, verifyCA)
	}
	if r.cert+r.key != "" {
		mode = max(mode, required)
	}
	switch {
	case mode >= required && (r.off || config.AllowFallbackToPlaintext):
		return errors.New("the URL both requires TLS and allows a connection without it")
	case mode == verifyCA && r.ca == "":
		return errors.New("the URL asks to verify the server's certificate; " +
			"name its authority with ssl-ca, or give ssl-mode=VERIFY_IDENTITY")
	case mode < preferred || r.off:
		return nil
	}
	secured := &tls.Config{ServerName: host, InsecureSkipVerify: mode < verifyIdentity}
	if r.ca != "" {
		pem, err := os.ReadFile(r.ca)
		if err != nil {
			return fmt.Errorf("the URL's ssl-ca: %w", err)
		}
		secured.RootCAs = x509.NewCertPool()
		if !secured.RootCAs.AppendCertsFromPEM(pem) {
			return fmt.Errorf("the URL's ssl-ca: %s holds no certificate in PEM", r.ca)
		}
	}
	if mode == verifyCA {
		secured.VerifyConnection = func(state tls.ConnectionState) error { return verifyChain(state.PeerCertificates, secured.RootCAs) }
	}
	if r.cert+r.key != "" {
		ours, err := tls.LoadX509KeyPair(r.cert, r.key)
		if err != nil {
			return fmt.Errorf("the URL's ssl-cert and ssl-key: %w", err)
		}
		secured.Certificates = []tls.Certificate{ours}
	}
	config.TLS, config.AllowFallbackToPlaintext = secured, mode == preferred
	return nil
}

// verifyChain checks who signed a server's certificate, but not whom it is for.
func verifyChain(chain []*x509.Certificate, roots *x509.CertPool) error {
	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	_, err := chain[0].Verify(options)
	return err
}
