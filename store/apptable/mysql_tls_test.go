package apptable_test

import (
	"database/sql"
	"fmt"
	"strings"
	"testing"
	"time"

	. "tidemark/internal/testenv"
	"tidemark/store/apptable"
)

func TestMain(m *testing.M) { Main(m) }

func TestAMySQLURLGetsTheTLSThatItAsksFor(t *testing.T) {
	authority, stranger := NewAuthority(t), NewAuthority(t)
	cert, key := authority.Issue("mariadb")
	addr, _ := MariaDB(t, "--ssl-ca="+authority.File, "--ssl-cert="+cert, "--ssl-key="+key)
	db, err := sql.Open("mysql", "root@tcp("+addr+")/")
	Check(t, err)
	_, err = db.ExecContext(t.Context(), "CREATE USER certified@localhost REQUIRE X509")
	Check(t, err)
	Check(t, db.Close())

	ourCert, ourKey := authority.Issue("tidemark")
	root, ca := "root@"+addr+"/?", "&ssl-ca="+authority.File
	misnamed := strings.Replace(root, "127.0.0.1", "localhost", 1) // the certificate is for the address alone
	const plain, secured, untrusted = "[]", "[TLSv1.", "unknown authority"
	for _, c := range [][2]string{
		{root, plain}, {root + "ssl-mode=DISABLED", plain}, {root + "useSSL=false&charset=utf8mb4,utf8", plain},
		{root + "ssl-mode=REQUIRED", secured}, {root + "sslMode=required&timeout=5s", secured}, {root + "SSL_MODE=Required", secured},
		{root + "sslmode=require", secured}, {root + "ssl-mode=PREFERRED", secured}, {root + "useSSL=true", secured},
		{root + "ssl=1", secured}, {root + "requireSSL=TRUE", secured}, {root + "tls=skip-verify", secured},
		{root + "tls=true", untrusted}, {root + "tls=true" + ca, secured},
		{root + "ssl-mode=VERIFY_IDENTITY", untrusted}, {root + "ssl-mode=VERIFY_IDENTITY" + ca, secured},
		{misnamed + "ssl-mode=VERIFY_IDENTITY" + ca, "localhost"}, {misnamed + "sslMode=verify-full" + ca, "localhost"},
		{misnamed + "ssl-mode=VERIFY_CA" + ca, secured}, {misnamed + ca, secured},
		{root + "ssl-mode=VERIFY_CA&sslCa=" + stranger.File, untrusted}, {root + "ssl-mode=REQUIRED&ssl_ca=" + stranger.File, untrusted},
		{"certified@" + addr + "/?ssl-mode=REQUIRED", "Access denied"},
		{"certified@" + addr + "/?ssl-cert=" + ourCert + "&ssl-key=" + ourKey, secured},
	} {
		table := &apptable.Table{ // the server's own word on the connection
			Query: "SELECT concat('[', variable_value, ']'), 't', 0, 0 " +
				"FROM information_schema.session_status WHERE variable_name = 'Ssl_version'",
		}
		Check(t, table.Open("mysql://"+c[0], time.Minute))
		rows, err := table.Read(t.Context())
		got := fmt.Sprint(err)
		if err == nil {
			got = rows[0].Group
		}
		if !strings.Contains(got, c[1]) {
			t.Errorf("%s: got %s, want %s", c[0], got, c[1])
		}
	}
}

func TestAMySQLURLIsRefusedIfItsTLSCannotBeHonoured(t *testing.T) {
	for rest, want := range map[string]string{
		"?ssl-mode=REQUIRD": "unknown value", "?ssl": "unknown value", "?tls=custom": "unknown value", "?ssl-ca=": "names no file",
		"?ssl-mode=VERIFY_CA": "ssl-ca", "?useSSL=true&verifyServerCertificate=true": "ssl-ca",
		"?ssl-ca=/no/such.pem": "no such file", "?ssl-ca=apptable.go": "no certificate", "?ssl-cert=apptable.go": "ssl-key",
		"?ssl-mode=REQUIRED&tls=false": "both", "?useSSL=false&ssl-ca=ca.pem": "both", "?ssl=true&allowFallbackToPlaintext=true": "both",
		"?trustCertificateKeyStorePassword=hunter2": "trustCertificateKeyStorePassword", "?tls-version=TLSv1.3": "cannot be honoured",
		"?timeout=1s;useSSL=true": "is not like", ";useSSL=true": "is not like", "?timeout=1s?useSSL=true": "is not like",
	} {
		message := fmt.Sprint(new(apptable.Table).Open("mysql://app:hunter2@127.0.0.1:1/shop"+rest, time.Second))
		if !strings.Contains(message, want) || strings.Contains(message, "hunter2") {
			t.Errorf("%s: got %s, want %s", rest, message, want)
		}
	}
}
