package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"tidemark/internal/api"
	. "tidemark/internal/testenv"
	"tidemark/offsets/health"
)

// everySecond waits for a condition that takes minutes on default timings.
func everySecond(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(5 * time.Minute); !holds(); time.Sleep(time.Second) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Every timing here is a default: the consumer's session timeout, the time between reads, and the rule's hold.
func TestKilledConsumerPagesThroughAlertmanagerUntilItIsBack(t *testing.T) {
	if !Long() {
		t.Skip("it waits for three minutes; run make long")
	}
	t.Parallel()
	c, manager := Connect(t, DefaultApache(t).Brokers), StartAlertmanager(t)
	topic, group, written := c.Topic(2, 10), Name("paged"), 10
	serve := Tidemark(t, "serve", "--database-url", Database(t), "--config", fileOf(t, "t.yaml", fmt.Sprintf(`
clusters: [{name: default, brokers: %q}]
destinations: [{name: pager, kind: alertmanager, url: %q}]
owners: [{groups: paged-*, team: billing, runbook: "https://wiki.example.com/billing", destination: pager}]
rules: [{name: Needs attention, kind: status, to_owners: true}]`, c.Brokers[0], manager.URL)))
	serve.Env = append(os.Environ(), "TIDEMARK_ADMIN_TOKEN="+adminToken)
	server := launch(t, serve)
	produce := func() {
		c.Produce(topic, 2, written, written+1)
		written++
	}
	describe := func() api.Group {
		return decode[api.Group](t, (&terminal{site: server.site, token: adminToken}).run("groups", "describe", group, "--json"))
	}

	consumer := exec.CommandContext(t.Context(), "kcat", "-b", c.Brokers[0], "-X", "auto.offset.reset=earliest", "-q", "-G", group, topic)
	DieWithParent(consumer)
	Check(t, consumer.Start())
	everySecond(t, "it to get going", func() bool {
		produce()
		return written > 30 && c.Commits(group, topic) != ""
	})
	Check(t, consumer.Process.Kill())
	_ = consumer.Wait()
	killed := time.Now()

	everySecond(t, "its session to end", func() bool { produce(); return len(describe().Members) == 0 })
	everySecond(t, "the page", func() bool { produce(); return len(manager.Received()) > 0 })
	t.Logf("it paged %s after the kill", time.Since(killed).Round(time.Second))
	page := manager.Received()[0]
	Equal(t, "the page", page.Status+" "+page.Labels["consumergroup"]+" "+page.Labels["team"], "firing "+group+" billing")
	Contains(t, page.Annotations["description"]+page.Annotations["runbook_url"], "It is down", "https://wiki.example.com/billing")
	Contains(t, page.GeneratorURL, server.base, "group?name="+group)

	// Neither a restart of Tidemark, nor one of Alertmanager, nor skipping the backlog ends the incident.
	manager.Kill()
	manager.Start()
	server = server.restart(t, syscall.SIGTERM)
	everySecond(t, "the status to be recalled", func() bool { return describe().Status == health.Down })
	Eventually(t, "the alert to be repeated", func() bool { return len(manager.Active()) == 1 })
	m := &terminal{site: server.site, token: adminToken}
	m.run("reset", "--group", group, "--all-topics", "--to-latest", "--execute")
	skipped := time.Now()
	everySecond(t, "two more reads", func() bool {
		return decode[[]api.Cluster](t, m.run("clusters", "--json"))[0].ReadAt.After(skipped.Add(5 * time.Second))
	})
	Equal(t, "the alerts while it is away", len(manager.Active()), 1)

	c.Consume("librdkafka", group, topic, ConsumerOptions{})
	everySecond(t, "the end of the incident", func() bool {
		produce()
		received := manager.Received()
		return received[len(received)-1].Status == "resolved"
	})
	Equal(t, "its members", len(describe().Members), 1)
	for _, received := range manager.Received() {
		Equal(t, "the key", received.Labels["key"], page.Labels["key"])
	}
}
