package e2e

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"tidemark/internal/api"
	. "tidemark/internal/testenv"
)

func (m *terminal) leads() bool {
	return strings.Contains(m.metrics(), `tidemark_leader{cluster="default"} 1`)
}

func serveOn(t *testing.T, database string, args ...string) (*program, *terminal) {
	t.Helper()
	cmd := withArgs(Tidemark(t, "serve", "--database-url", database), args...)
	cmd.Env = append(os.Environ(), "TIDEMARK_ADMIN_TOKEN="+adminToken)
	p := launch(t, cmd)
	return p, &terminal{site: p.site, token: adminToken}
}

func TestTwoProcessesDoEverythingOnceAndTakeOver(t *testing.T) {
	t.Parallel()
	for _, fault := range []string{"killed", "cut off"} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			c, database, hook := Fake(t), Database(t), newHook(t)
			topic, link := c.Topic(1, 10), NewLink(t, database)
			watched, queued := c.Group(topic, 8), c.Group(topic, 5)
			leader, first := serveOn(t, link.URL, "--brokers", c.Brokers[0], "--interval", "1s")
			Eventually(t, "a leader", first.leads)
			_, second := serveOn(t, database, "--brokers", c.Brokers[0], "--interval", "1s")
			first.setUp(leader.setupPath())
			second.client.Jar = first.client.Jar
			Contains(t, second.get("/"), watched)

			second.call("POST /destinations", fmt.Sprintf(`{"url":%q}`, hook.URL), http.StatusOK)
			second.call("POST /alerts/rules", `{"kind":"events","destination":1}`, http.StatusOK)
			member := c.Member(queued, topic)
			second.run("reset", "--group", queued, "--all-topics", "--to-earliest", "--execute", "--when-stopped", "--no-wait")
			Eventually(t, "a sample", func() bool {
				_, err := second.try("groups", "describe", watched, "--at", time.Now().Format(time.RFC3339Nano))
				return err == nil
			})
			c.Commit(watched, topic, 6)
			hook.expect("event " + watched)
			Eventually(t, "the notice to be settled", func() bool { return holds(database, "NOT EXISTS (TABLE notices)") })
			Equal(t, "two leaders", second.leads(), false)

			mend, began := func() {}, time.Now()
			if fault == "killed" {
				_ = leader.end(syscall.SIGKILL)
			} else {
				mend = link.Cut()
				defer mend()
			}
			Eventually(t, "the other to lead", second.leads)
			t.Logf("it took over after %s, with an interval of 1s", time.Since(began))
			if fault == "cut off" {
				Equal(t, "two leaders", first.leads(), false)
			}
			member.Close()
			c.Commit(watched, topic, 3)
			hook.expect("event " + watched)
			mend()
			Eventually(t, "the plan", func() bool { return strings.Contains(second.run("plans", "list"), "applied") })
			var actions []string
			for _, group := range []string{watched, queued} {
				for _, entry := range decode[[]api.Entry](t, second.run("audit", "--group", group, "--json")) {
					actions = append(actions, entry.Action)
				}
			}
			Equal(t, "what happened", fmt.Sprint(actions, len(hook.accepted)), "[outside.rewind outside.rewind plan.applied plan.queued] 0")
		})
	}
}

// holds tests a condition in a database.
func holds(database, condition string) bool {
	return SQL(database, "DO $$ BEGIN ASSERT "+condition+"; END $$") == nil
}
