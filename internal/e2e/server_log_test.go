package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path"
	"strings"
	"syscall"
	"testing"

	"tidemark/internal/api"
	. "tidemark/internal/testenv"
)

func TestTheJSONLogHasEachEntryOnceAndNoSecret(t *testing.T) {
	t.Parallel()
	c, address, dir := Fake(t), FreeAddr(t), t.TempDir()
	c.Group(c.Topic(1, 5), 3)
	p := &program{site: visit(t, "http://"+address), log: dir + "/out", cmd: Tidemark(
		t, "serve", "--brokers", c.Brokers[0], "--database-url", Database(t), "--listen", address,
	)}
	stdout, err := os.Create(p.log)
	Check(t, err)
	var stderr strings.Builder
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.Env = stdout, &stderr, append(os.Environ(), "TIDEMARK_LOG_FORMAT=json")
	Check(t, p.cmd.Start())
	t.Cleanup(func() { _, _ = p.end(syscall.SIGKILL), stdout.Close() })
	setup := p.setupPath()
	p.setUp(setup)
	m := p.terminal()
	const forged = "a\n{\"msg\":\"audit\",\"entry\":{\"id\":1}}"
	m.run("snapshots", "take", "--name", forged)
	m.call("POST /destinations", `{"url":"http://user:hush@127.0.0.1:1/hush"}`, http.StatusOK)
	link := decode[api.Share](t, m.call("POST /shares", "{}", http.StatusOK)).URL
	visit(t, p.base).post("/signin", http.StatusUnprocessableEntity, "name", password, "password", password)
	entries := m.entries("--after", "0")

	type logLine struct {
		Msg, Error string
		Entry      api.Entry
	}
	refusal, err := Tidemark(t, append(p.cmd.Args[1:], "--log-format", "json")...).CombinedOutput()
	Equal(t, "a second server on the address fails", err != nil, true)
	Contains(t, decode[logLine](t, string(refusal)).Error, "--listen")

	Check(t, p.end(syscall.SIGTERM))
	var logged []api.Entry
	for text := range strings.Lines(stderr.String()) {
		if line := decode[logLine](t, text); line.Msg == "audit" {
			logged = append(logged, line.Entry)
		}
	}
	Equal(t, "entries logged", len(logged), len(entries))
	for i, e := range entries {
		got := logged[i]
		Equal(t, "the logged entry", fmt.Sprint(got.ID, got.Time, got.Actor, got.Address, got.Action, got.Subject, got.Detail),
			fmt.Sprint(e.ID, e.Time, e.Actor, "127.0.0.1", e.Action, e.Subject, e.Detail))
	}
	lacks(t, stderr.String(), password, m.token, "hush", strings.TrimPrefix(setup, "/setup?secret="), path.Base(link))
}
