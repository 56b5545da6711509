package testenv

import (
	"bytes"
	"context"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"mime"
	"mime/quotedprintable"
	"net/mail"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// The mail server's one domain has two mailboxes. Send to no other domain: the server would try to relay.
const (
	MailFrom     = "tidemark@mail.test" // who signs in
	MailTo       = "oncall@mail.test"
	MailPassword = "mail/secret#1"
)

// Mail is chasquid, a real mail server. This process trusts its certificate.
type Mail struct {
	URL    string // smtp://, for STARTTLS, with the user and the password
	TLSURL string // smtps://, likewise
	CAFile string // for SSL_CERT_FILE in another process

	t     testing.TB
	inbox string
}

// Email is a message that was delivered, decoded.
type Email struct {
	Recipient string
	Header    mail.Header
	Subject   string
	Body      string
}

const chasquidSettings = `
hostname: "mail.test"
smtp_address: %q
submission_address: %q
submission_over_tls_address: %q
data_dir: "data"
mail_log_path: "<stdout>"
mail_delivery_agent_bin: "/bin/sh"
mail_delivery_agent_args: ["-c", 'f=$(mktemp new.XXXXXX) && cat >$f && mv $f "inbox/$(date +%%s%%N) $0"', "%%to%%"]
`

// StartMail starts a mail server for one test.
func StartMail(t testing.TB) *Mail {
	t.Helper()
	program, util, dir := serverProgram(t, "mail", "chasquid"), serverProgram(t, "mail", "chasquid-util"), t.TempDir()
	addrs, err := FreeAddrs(0, 0, 0)
	Check(t, err)
	incoming, startTLS, implicitTLS := addrs[0], addrs[1], addrs[2]
	writeFile(t, dir, "chasquid.conf", fmt.Sprintf(chasquidSettings, incoming, startTLS, implicitTLS))
	for _, folder := range []string{"inbox", "domains/mail.test", "certs/mail.test"} {
		Check(t, os.MkdirAll(filepath.Join(dir, folder), 0o700))
	}
	authority := trustedAuthority(t)
	cert, key := authority.Issue("mail.test")
	Check(t, os.Rename(cert, filepath.Join(dir, "certs/mail.test/fullchain.pem")))
	Check(t, os.Rename(key, filepath.Join(dir, "certs/mail.test/privkey.pem")))
	for _, user := range []string{MailFrom, MailTo} {
		add := exec.CommandContext(t.Context(), util, "--configdir="+dir, "user-add", user, "--password="+MailPassword)
		if out, err := add.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	Serve(t, exec.CommandContext(context.Background(), program, "-config_dir="+dir), startTLS)
	Eventually(t, "the mail server's port for TLS", func() bool { return listens(t, implicitTLS) })
	user := url.UserPassword(MailFrom, MailPassword).String()
	return &Mail{
		URL: "smtp://" + user + "@" + startTLS, TLSURL: "smtps://" + user + "@" + implicitTLS, CAFile: authority.File,
		t: t, inbox: filepath.Join(dir, "inbox"),
	}
}

// Received returns the messages that have been delivered so far, in order. Delivery follows a moment after acceptance.
func (m *Mail) Received() (emails []Email) {
	m.t.Helper()
	files, err := os.ReadDir(m.inbox)
	Check(m.t, err)
	for _, file := range files {
		raw, err := os.ReadFile(filepath.Join(m.inbox, file.Name()))
		Check(m.t, err)
		message, err := mail.ReadMessage(bytes.NewReader(raw))
		Check(m.t, err)
		subject, err := new(mime.WordDecoder).DecodeHeader(message.Header.Get("Subject"))
		Check(m.t, err)
		body, err := io.ReadAll(quotedprintable.NewReader(message.Body))
		Check(m.t, err)
		_, recipient, _ := strings.Cut(file.Name(), " ")
		emails = append(emails, Email{Recipient: recipient, Header: message.Header, Subject: subject, Body: string(body)})
	}
	return emails
}

var trusted struct {
	sync.Once
	authority Authority
}

// trustedAuthority returns an authority among this process's roots. Go reads SSL_CERT_FILE only once, perhaps before this test,
// whereas fallback roots can be set at any time, though only once.
func trustedAuthority(t testing.TB) *Authority {
	trusted.Do(func() {
		trusted.authority = *NewAuthority(t)
		roots, err := x509.SystemCertPool()
		Check(t, err)
		roots.AddCert(trusted.authority.cert)
		Check(t, os.Setenv("GODEBUG", os.Getenv("GODEBUG")+",x509usefallbackroots=1"))
		x509.SetFallbackRoots(roots)
	})
	authority := trusted.authority
	authority.t, authority.dir = t, t.TempDir()
	authority.File = authority.write("ca.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: authority.cert.Raw}))
	return &authority
}
