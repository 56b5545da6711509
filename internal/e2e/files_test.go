package e2e

import (
	"fmt"
	"net/http"
	"testing"

	. "tidemark/internal/testenv"
	"tidemark/offsets/access"
)

func TestSparksOffsetsAreAppliedAndExported(t *testing.T) {
	w := fakeWorld(t)
	topic, m := w.Topic(3, 10), w.terminal()
	group, other := w.Group(topic, 4, 4, 4), w.Group(topic, 1)
	spark := fmt.Sprintf(`{%q:{"0":-1,"1":-2,"2":7}}`, topic)
	path := fileOf(t, "offsets", spark)
	m.fails("reset --all-groups --from-file "+path, "Spark's offsets, which name no group")
	m.run("reset", "--group", group, "--from-file", path, "--execute")
	w.expectCommits(group, topic, "0:10 1:0 2:7")
	Contains(t, m.upload(spark, group, http.StatusOK), "3 offsets", "stand for the log")

	outsider := m.invite("outsider", access.Grant{Role: access.Operator, Topics: access.Patterns{"other-*"}})
	outsider.fails("snapshots import --group "+group+" "+path, "operator")

	want := fmt.Sprintf(`{%q:{"0":10,"1":0,"2":7}}`+"\n", topic)
	Equal(t, "a plan for Spark", m.run("reset", "--group", group, "--all-topics", "--to-current", "--export", "--format", "spark"), want)
	m.fails("reset --group "+group+" --all-topics --to-current --format spark", "--format is for --export")
	m.run("snapshots", "take")
	m.fails("snapshots export 2 --format spark", "offsets of one group")
	Equal(t, "a snapshot for Spark", m.run("snapshots", "export", "2", "--format", "spark", "--group", group), want)

	m.run("reset", "--group", other, "--from-file", fileOf(t, "offsets", m.get("/snapshots/1/export?format=connect")), "--execute")
	w.expectCommits(other, topic, "0:10 1:0 2:7")

	b := signedIn(t, m.site)
	b.Open(m.base + "/snapshots/1")
	Contains(t, b.Text(), "JSON for Spark")
	b.Shoot("snapshot-of-spark")
	b.Open(m.base + "/plans/2")
	Contains(t, b.Text(), "JSON for Connect")
	b.Shoot("preview-with-formats")
}
