package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	. "tidemark/internal/testenv"
	"tidemark/offsets/overview"
	"tidemark/offsets/reset"
)

// Kafka goes on listing a group that has lost its offsets, until its next sweep.
func TestGroupThatLostItsOffsetsIsOnlyVanishedAndCanBeRestored(t *testing.T) {
	w := apacheWorld(t)
	topic, doomed, m := w.Topic(1, 10), w.Topic(1, 10), w.terminal()
	byPlan, byTool, withTopic, unused := w.stoppedGroup(topic, 4), w.Group(topic, 4), w.Group(doomed, 4), w.stoppedGroup(topic)
	w.recorded(withTopic)
	w.move(request(reset.DeleteOffsets{}, byPlan))
	_, err := w.Admin.DeleteOffsets(t.Context(), byTool, kadm.TopicsSet{topic: {0: {}}})
	Check(t, err)
	w.DeleteTopic(doomed)
	for _, group := range []string{byPlan, byTool, withTopic} {
		w.awaitGone(group)
		Equal(t, "the lists of "+group, m.listedAs(group), "vanished")
		Contains(t, m.get(groupURL(group)), "Restore…")
	}
	if !KafkaBefore("4.0") { // the old coordinator drops every group without offsets when any topic is deleted
		Equal(t, "the lists of a group that never had offsets", m.listedAs(unused), "present")
	}
	w.expectListed(unused, m.listedAs(unused) == "present")

	member := w.Member(byTool, topic)
	w.viewed(byTool, (*overview.Group).Running)
	Equal(t, "the lists of a group that runs again", m.listedAs(byTool), "present")
	lacks(t, m.get(groupURL(byTool)), "Restore…")
	member.Close()
	if !KafkaBefore("4.0") { // where it was dropped with its offsets, and so is a new group
		Eventually(t, "it to vanish again", func() bool { return m.listedAs(byTool) == "vanished" })
	}
	Eventually(t, "its restore", func() bool { return strings.Contains(m.get(groupURL(byTool)), "Restore…") })

	gone, err := w.svc.Groups().Gone(t.Context(), byPlan)
	Check(t, err)
	m.post("/group/at?name="+byPlan+"&time="+gone.LastSeen.UTC().Format("2006-01-02T15:04:05.000Z"), http.StatusOK)
	m.post(m.at(), http.StatusOK, "revision", "1", "chosen.0", "on", "to.0", "4", "do", "apply")
	w.expectCommits(byPlan, topic, "0:4")
	lacks(t, m.get(groupURL(byPlan)), "Restore…")
	Eventually(t, "it to be back", func() bool { return m.listedAs(byPlan) == "present" })
}
