package e2e

import (
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	. "tidemark/internal/testenv"
	"tidemark/offsets/reset"
)

// program is a running Tidemark.
type program struct {
	*site
	cmd *exec.Cmd
	log string
}

// start starts a server on a free port, and waits until it says where.
func start(t *testing.T, cmd *exec.Cmd) *program {
	t.Helper()
	p := begin(t, cmd)
	p.site = visit(t, p.printed(t, `is at (\S+)`))
	return p
}

// begin starts a server on a free port, and waits for nothing.
func begin(t *testing.T, cmd *exec.Cmd) *program {
	t.Helper()
	NeedPostgres(t)
	p := &program{cmd: cmd, log: filepath.Join(t.TempDir(), "log")}
	log, err := os.Create(p.log)
	Check(t, err)
	cmd.Stderr, cmd.Env = log, append(cmd.Environ(), "TIDEMARK_LISTEN=127.0.0.1:0")
	Check(t, errors.Join(cmd.Start(), log.Close()))
	t.Cleanup(func() { _ = p.end(syscall.SIGTERM) })
	return p
}

// launch starts a server, and waits until it is ready.
func launch(t *testing.T, cmd *exec.Cmd) *program {
	t.Helper()
	p := start(t, cmd)
	Eventually(t, "readiness", func() bool {
		response, err := http.Get(p.base + "/readyz") //nolint:noctx // Eventually bounds it.
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
	return p
}

// printed waits for the program to print something, and returns the pattern's group.
func (p *program) printed(t *testing.T, pattern string) string {
	t.Helper()
	var match []string
	Eventually(t, pattern, func() bool {
		log, _ := os.ReadFile(p.log)
		if strings.Contains(string(log), "tidemark: error") {
			t.Fatalf("%s", log)
		}
		match = regexp.MustCompile(pattern).FindStringSubmatch(string(log))
		return match != nil
	})
	return match[1]
}

func (p *program) setupPath() string { return p.printed(p.t, `(/setup\S+)`) }

func (p *program) end(signal os.Signal) error {
	_ = p.cmd.Process.Signal(signal)
	return p.cmd.Wait()
}

// restart ends the program, and starts it again as it was.
func (p *program) restart(t *testing.T, signal os.Signal) *program {
	t.Helper()
	_ = p.end(signal)
	cmd := Tidemark(t, p.cmd.Args[1:]...)
	cmd.Env = p.cmd.Env
	return launch(t, cmd)
}

func (p *program) database() string { return p.cmd.Args[slices.Index(p.cmd.Args, "--database-url")+1] }

func (p *program) signIn() {
	p.post("/signin", http.StatusOK, "name", oncall.Name, "password", password)
}

func TestEmbeddedDatabaseKeepsItsDataThroughRestartsAndKills(t *testing.T) {
	t.Parallel()
	for _, asOther := range []bool{false, true} {
		if asOther && os.Geteuid() != 0 {
			continue // the first round was as an ordinary user already
		}
		c, dataDir := Fake(t), t.TempDir()
		c.Group(c.Topic(1, 5), 3)
		const nobody = 65534
		if asOther {
			Check(t, errors.Join(os.Chmod(filepath.Dir(dataDir), 0o755), os.Chown(dataDir, nobody, nobody)))
		}
		serve := func() *exec.Cmd {
			cmd := Tidemark(t, "serve", "--brokers", c.Brokers[0], "--data-dir", dataDir)
			if asOther {
				cmd.SysProcAttr.Credential, cmd.Dir = &syscall.Credential{Uid: nobody, Gid: nobody}, dataDir
				cmd.Env = append(os.Environ(), "HOME="+dataDir)
			}
			return cmd
		}
		p := launch(t, serve())
		p.setUp(p.setupPath())
		refusal, _ := withArgs(serve(), "--listen", "127.0.0.1:0").CombinedOutput()
		Contains(t, string(refusal), "another Tidemark is using")

		pidFile := filepath.Join(dataDir, "postgres", "postmaster.pid")
		for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
			p.post("/snapshots/new", http.StatusOK, "name", "before "+signal.String())
			Equal(t, "a clean exit", p.end(signal) == nil, signal == syscall.SIGTERM)
			if runtime.GOOS == "linux" {
				Eventually(t, "PostgreSQL to stop", func() bool { _, err := os.Stat(pidFile); return err != nil })
			}
			p = launch(t, serve())
			p.signIn()
			Contains(t, p.get("/snapshots"), "before "+signal.String())
		}
		Check(t, p.end(syscall.SIGTERM))
	}
}

func withArgs(cmd *exec.Cmd, args ...string) *exec.Cmd {
	cmd.Args = append(cmd.Args, args...)
	return cmd
}

func TestServerStartsWithoutKafkaAndKeepsTrying(t *testing.T) {
	t.Parallel()
	addr := FreeAddr(t)
	p := launch(t, Tidemark(t, "serve", "--brokers", addr, "--database-url", Database(t), "--interval", "200ms"))
	p.setUp(p.setupPath())
	Contains(t, p.get("/"), "Kafka cannot be reached", addr, "connection refused")
	p.printed(t, "(connection refused)")

	c := Fake(t, kfake.Ports(int(netip.MustParseAddrPort(addr).Port())))
	group := c.Group(c.Topic(1, 5), 3)
	Eventually(t, "the group", func() bool { return strings.Contains(p.get("/"), group) })
}

func TestPlanIsSettledByReadingBackAfterACrash(t *testing.T) {
	w := fakeWorld(t)
	w.stop()
	topic := w.Topic(1, 10)
	group := w.Group(topic, 5)
	plan := w.preview(request(reset.ToEarliest{}, group))
	p := launch(t, Tidemark(t, "serve", "--brokers", w.Brokers[0], "--database-url", w.database))
	p.setUp(p.setupPath())
	commits, release := holdCommit(w.Fake)
	go func() {
		form := url.Values{"do": {"apply"}, "revision": {"1"}, "chosen.0": {"on"}, "to.0": {"0"}}
		if response, err := p.client.PostForm(p.base+"/plans/1", form); err == nil { //nolint:noctx // The kill ends it.
			_ = response.Body.Close()
		}
	}()
	Eventually(t, "the commit", func() bool { return commits.Load() == 1 })
	_ = p.end(syscall.SIGKILL)
	close(release)

	w.start()
	Contains(t, w.await(plan, reset.Applied).Detail, "interrupted")
	Equal(t, "commit requests", commits.Load(), 1)
	w.submit(w.undo(plan), reset.Applied)
	w.expectCommits(group, topic, "0:5")
}

func TestBadFlagsAreNamedAndSecretsAreNot(t *testing.T) {
	t.Parallel()
	for message, args := range map[string][]string{
		"is not HOST:PORT":         {"serve", "--brokers", "kafka"},
		"listens only on loopback": {"demo", "--listen", ":8080"},
		"URL cannot be read": {
			"serve", "--brokers", "127.0.0.1:1", "--listen", "127.0.0.1:0", "--database-url", "postgres://u:hunter2%@127.0.0.1:x/db",
		},
	} {
		out, err := Tidemark(t, args...).CombinedOutput()
		Contains(t, string(out), message)
		Equal(t, "it failed, and kept the password to itself", err != nil && !strings.Contains(string(out), "hunter2"), true)
	}
}
