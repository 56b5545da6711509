package testenv

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// PgBouncer starts a real one for one test, in front of a database from Database, and returns its URL. Each setting is a line of its file.
func PgBouncer(t testing.TB, database string, settings ...string) string {
	t.Helper()
	program, addr, dir := serverProgram(t, "PgBouncer", "pgbouncer"), FreeAddr(t), t.TempDir()
	server, err := url.Parse(NewLink(t, database).URL) // since PostgreSQL's own socket is closed to other users
	Check(t, err)
	host, port, _ := net.SplitHostPort(addr)
	ini := fmt.Sprintf(
		"[databases]\npooled = host=%s port=%s dbname=%s user=tidemark\n"+
			"[pgbouncer]\nlisten_addr = %s\nlisten_port = %s\nunix_socket_dir =\nauth_type = any\n",
		server.Hostname(), server.Port(), server.Path[1:], host, port)
	if os.Geteuid() == 0 { // as whom it refuses to run
		settings = append(settings, "user = nobody")
	}
	ini += strings.Join(settings, "\n") + "\n"
	Serve(t, exec.CommandContext(context.Background(), program, writeFile(t, dir, "pgbouncer.ini", ini)), addr)
	return "postgres://tidemark@" + addr + "/pooled?sslmode=disable"
}
