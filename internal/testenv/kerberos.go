package testenv

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Realm is the realm of a KDC.
const Realm = "TIDEMARK.TEST"

// KDC is MIT's Kerberos server. It asks for pre-authentication, as those in use do.
type KDC struct {
	Config string // a krb5.conf that names it, and forbids looking for realms, KDCs and hosts in DNS

	t   testing.TB
	dir string
}

// NewKDC starts a KDC for one test.
func NewKDC(t testing.TB) *KDC {
	t.Helper()
	k, addr := &KDC{t: t, dir: t.TempDir()}, FreeAddr(t)
	k.Config = writeFile(t, k.dir, "krb5.conf", fmt.Sprintf(`[libdefaults]
default_realm = %[1]s
dns_lookup_kdc = false
dns_lookup_realm = false
dns_uri_lookup = false
dns_canonicalize_hostname = false
rdns = false
udp_preference_limit = 1
[realms]
%[1]s = {
kdc = %[2]s
}
`, Realm, addr))
	writeFile(t, k.dir, "kdc.conf", fmt.Sprintf(`[realms]
%[1]s = {
kdc_listen = %[2]s
kdc_tcp_listen = %[2]s
database_name = %[3]s/principals
key_stash_file = %[3]s/stash
default_principal_flags = +preauth
}
[dbmodules]
db_module_dir = %[4]s
[logging]
default = FILE:%[3]s/log
`, Realm, addr, k.dir, cacheDir("servers")))
	k.run(k.command("kdb5_util", "create", "-s", "-P", "master"))
	Serve(t, k.command("krb5kdc", "-n"), addr)
	return k
}

func (k *KDC) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(context.Background(), serverProgram(k.t, "Kerberos", program), args...)
	cmd.Env = append(os.Environ(), "KRB5_CONFIG="+k.Config, "KRB5_KDC_PROFILE="+filepath.Join(k.dir, "kdc.conf"))
	return cmd
}

func (k *KDC) run(cmd *exec.Cmd) {
	k.t.Helper()
	if out, err := cmd.CombinedOutput(); err != nil {
		k.t.Fatalf("%s: %v: %s", cmd.Path, err, out)
	}
}

// Add adds a principal with a password, and returns a keytab with the same keys.
func (k *KDC) Add(principal, password string) (keytab string) {
	k.t.Helper()
	keytab = filepath.Join(k.dir, strings.ReplaceAll(principal, "/", "_")+".keytab")
	k.run(k.command("kadmin.local", "-p", "admin", "addprinc", "-pw", password, principal))
	k.run(k.command("kadmin.local", "-p", "admin", "ktadd", "-k", keytab, "-norandkey", principal))
	return keytab
}

// Kinit gets a ticket with MIT's own client, and returns its cache.
func (k *KDC) Kinit(principal, keytab string) (cache string) {
	k.t.Helper()
	cache = keytab + ".cache"
	k.run(k.command("kinit", "-k", "-t", keytab, "-c", "FILE:"+cache, principal))
	return cache
}
