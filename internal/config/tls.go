package config

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"
)

// TLS is how to secure a connection. Each file may be PEM, PKCS #12 or JKS.
type TLS struct {
	CA            string `yaml:"ca"` // a file, or a folder of PEM files; the system's, if empty
	CAPassword    Secret `yaml:"ca_password"`
	Cert          string `yaml:"cert"` // ours, with its key unless Key is set
	CertPassword  Secret `yaml:"cert_password"`
	Key           string `yaml:"key"`
	KeyPassword   Secret `yaml:"key_password"`
	SkipHostCheck bool   `yaml:"skip_host_check"` // the chain is still verified

	caText, certText string // PEM that a properties file holds itself
	minVersion       uint16
}

func (t *TLS) build() (*tls.Config, error) {
	if t == nil {
		return nil, nil
	}
	config := &tls.Config{MinVersion: max(t.minVersion, tls.VersionTLS12)}
	trusted, err := readStore(t.caText, string(t.CAPassword), "", t.CA)
	if err != nil {
		return nil, fmt.Errorf("the trusted certificates: %w", err)
	}
	if t.CA+t.caText != "" {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(trusted) {
			return nil, errors.New("the trusted certificates: there are none in it")
		}
	}
	if t.Cert+t.Key+t.certText != "" {
		ours, err := readStore(t.certText, string(t.CertPassword), string(cmp.Or(t.KeyPassword, t.CertPassword)), t.Cert, t.Key)
		certificate, pairErr := tls.X509KeyPair(ours, ours)
		if err = cmp.Or(err, pairErr); err != nil {
			return nil, fmt.Errorf("our certificate and key: %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	if t.SkipHostCheck {
		config.InsecureSkipVerify, config.VerifyConnection = true, verifyChain(config.RootCAs)
	}
	return config, nil
}

func (t *TLS) transport() (*http.Transport, error) {
	secured, err := t.build()
	return &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: secured, IdleConnTimeout: time.Minute}, err
}

func verifyChain(roots *x509.CertPool) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
		for _, certificate := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(certificate)
		}
		_, err := state.PeerCertificates[0].Verify(options)
		return err
	}
}

// store gathers certificates and keys as plain PEM.
type store struct{ bytes.Buffer }

func (s *store) add(kind string, der []byte) { _ = pem.Encode(s, &pem.Block{Type: kind, Bytes: der}) }

func (s *store) addKey(key any) error {
	der, err := x509.MarshalPKCS8PrivateKey(key)
	s.add("PRIVATE KEY", der)
	return err
}

// readStore reads some PEM text and some files. Like Java, it tells JKS from PKCS #12 by the content.
func readStore(text, password, keyPassword string, paths ...string) ([]byte, error) {
	var s store
	if err := s.readPEM([]byte(text), keyPassword); err != nil {
		return nil, err
	}
	for _, path := range paths {
		if path == "" {
			continue
		}
		content, err := readFileOrFolder(path)
		switch {
		case err != nil:
			return nil, err
		case bytes.Contains(content, []byte("-----BEGIN")):
			err = s.readPEM(content, keyPassword)
		case bytes.HasPrefix(content, []byte("\xfe\xed\xfe\xed")):
			err = s.readJKS(content, password, keyPassword)
		default:
			err = s.readPKCS12(content, password)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return s.Bytes(), nil
}

// readFileOrFolder joins the files of a folder, like OpenSSL's /etc/ssl/certs.
func readFileOrFolder(path string) (content []byte, err error) {
	entries, err := os.ReadDir(path)
	if err != nil {
		return os.ReadFile(path)
	}
	for _, entry := range entries {
		if file, err := os.ReadFile(filepath.Join(path, entry.Name())); err == nil { // the rest are folders, or links to nothing
			content = append(append(content, file...), '\n')
		}
	}
	return content, nil
}

//nolint:staticcheck // OpenSSL's old encryption of keys is weak, but librdkafka's users have such keys.
func (s *store) readPEM(content []byte, keyPassword string) (err error) {
	for block, rest := pem.Decode(content); block != nil; block, rest = pem.Decode(rest) {
		if x509.IsEncryptedPEMBlock(block) {
			if block.Bytes, err = x509.DecryptPEMBlock(block, []byte(keyPassword)); err != nil {
				return fmt.Errorf("the key cannot be decrypted: %w", err)
			}
		}
		if block.Type != "ENCRYPTED PRIVATE KEY" {
			s.add(block.Type, block.Bytes)
			continue
		}
		key, err := pkcs8.ParsePKCS8PrivateKey(block.Bytes, []byte(keyPassword))
		if err != nil {
			return fmt.Errorf("the key cannot be decrypted: %w", err)
		}
		if err := s.addKey(key); err != nil {
			return err
		}
	}
	return nil
}

func (s *store) readJKS(content []byte, password, keyPassword string) error {
	jks := keystore.New(keystore.WithOrderedAliases(), keystore.WithMinPasswordLen(0))
	// Java opens a store with no password too, and then does not check its digest, which comes last.
	if err := jks.Load(bytes.NewReader(content), []byte(password)); err != nil && (password != "" || len(jks.Aliases()) == 0) {
		return fmt.Errorf("the password is wrong, or the file is damaged: %w", err)
	}
	var others store
	for _, alias := range jks.Aliases() {
		if trusted, err := jks.GetTrustedCertificateEntry(alias); err == nil {
			others.add("CERTIFICATE", trusted.Certificate.Content)
			continue
		}
		ours, err := jks.GetPrivateKeyEntry(alias, []byte(cmp.Or(keyPassword, password)))
		if err != nil {
			return fmt.Errorf("the key's password is wrong: %w", err)
		}
		s.add("PRIVATE KEY", ours.PrivateKey)
		for _, certificate := range ours.CertificateChain {
			s.add("CERTIFICATE", certificate.Content)
		}
	}
	if keyPassword == "" { // it is read for whom to trust
		_, _ = others.WriteTo(s)
	}
	return nil
}

func (s *store) readPKCS12(content []byte, password string) error {
	certificates, err := pkcs12.DecodeTrustStore(content, password)
	if err != nil {
		key, leaf, chain, err := pkcs12.DecodeChain(content, password)
		if err != nil {
			return err
		}
		if err := s.addKey(key); err != nil {
			return err
		}
		certificates = append([]*x509.Certificate{leaf}, chain...)
	}
	for _, certificate := range certificates {
		s.add("CERTIFICATE", certificate.Raw)
	}
	return nil
}
