package e2e

import (
	"net/http"
	"net/url"
	"testing"
	"time"

	"tidemark/internal/api"
	"tidemark/internal/human"
	. "tidemark/internal/testenv"
)

func TestEveryTimeCanBeAWhileAgo(t *testing.T) {
	w := fakeWorld(t)
	topic, m := w.Topic(1, 10), w.terminal()
	group := w.Group(topic, 5)
	w.recorded(group)
	Eventually(t, "history of a second ago", func() bool {
		_, err := m.try("groups", "describe", group, "--at", "1s ago")
		return err == nil
	})
	m.run("snapshots", "take", "--group", group, "--at", "PT1S")
	m.run("groups", "history", group, "--since", "15 min ago", "--until", "1s")
	Equal(t, "records of the last 90 years", m.run("records", topic, "--since", "32850d"), m.run("records", topic))
	Equal(t, "records until 40 years ago", m.run("records", topic, "--until", "14600d ago"), "")
	Contains(t, m.run("audit", "--since", "2h"), "snapshot.taken")
	lacks(t, m.run("audit", "--until", "2h")+m.get("/audit?until=2h+ago"), "taken")
	Contains(t, m.get("/group/at?time=1s&name="+url.QueryEscape(group)), "Committed then")
	m.get("/log?time=2h&until=1s&topic=" + topic)
	m.post("/move?group="+url.QueryEscape(group), http.StatusOK, "strategy", "as-of", "as-of", "1 s ago", "topic", topic)
	m.fails("audit --since 15M", "minutes or months")
	m.fails("reset --group "+group+" --as-of 15", "no unit")

	plan := decode[api.Plan](t, m.run("reset", "--group", group, "--as-of", "1s", "--json"))
	previewed := time.Now()
	w.Commit(group, topic, 8)
	Eventually(t, "a second ago to have moved on", func() bool {
		then := decode[api.Group](t, m.run("groups", "describe", group, "--at", "1s", "--json"))
		return *then.Partitions[0].Committed == 8 && time.Since(previewed) > time.Second
	})
	again := decode[api.Plan](t, m.call("POST /plans/"+human.ID(plan.ID)+"/revise", `{"edits":[]}`, http.StatusOK))
	Equal(t, "the title after another preview", again.Title, plan.Title)
	Equal(t, "the target", *again.Moves[0].To, 5)
}
