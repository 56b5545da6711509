package e2e

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/internal/api"
	"tidemark/internal/cluster"
	. "tidemark/internal/testenv"
	"tidemark/offsets/access"
	"tidemark/offsets/reset"
)

func TestHousekeepingWithinLimitedGrants(t *testing.T) {
	w, admin := twoTeams(t)
	hidden, unread := w.Topic(1, 10), w.Topic(1, 10)
	w.Commit("secret-1", hidden, 1)
	w.Commit("billing-2", "orders", 2)
	w.nextRead()
	m := admin.invite("billing", access.Grant{
		Role: access.Operator, Groups: access.Patterns{"billing-*"}, Topics: access.Patterns{"orders", "topic-*"},
	})

	topics := decode[[]api.Topic](t, m.run("topics", "list", "--unread", "--json"))
	Equal(t, "unread topics", fmt.Sprint(len(topics), " ", topics[0].Name), "1 "+unread)
	Contains(t, m.run("topics", "list"), "(hidden)")
	page := m.get("/topic?retention=1s&name=" + hidden)
	Contains(t, page, "Only groups that you may not see read this topic.", "That may not be all")
	lacks(t, page+m.run("topics", "describe", "orders", "--retention", "1s", "--json"), "secret-1", "No group has commits")

	m.fails("groups delete secret-1", "operator role")
	m.fails("groups delete billing-1", "limited to some topics")
	lacks(t, m.run("groups", "delete", "--match", "*", "--execute", "--json"), "secret-1", "payroll")
	Contains(t, m.said, "Left out: 1 group with offsets on which you lack the operator role.")
	w.expectListed("billing-2", false)
	w.expectCommits("billing-1", "orders", "0:4")
	w.expectCommits("secret-1", "orders", "0:7")
}

func TestDeletionWaitsForApprovalAndThenForNoProgress(t *testing.T) {
	w := fakeWorld(t)
	w.restart(func(c *cluster.Config) { c.SecondApprover = true })
	topic, m := w.Topic(1, 10), w.terminal()
	second := m.invite("second", access.Grant{Role: access.Operator})
	still, used := w.Group(topic, 4), w.Group(topic, 4)
	m.run("groups", "delete", still, "--execute", "--no-wait")
	m.run("groups", "delete", used, "--execute", "--no-wait")
	w.expectListed(still, true)
	second.run("plans", "approve", "1")
	w.expectListed(still, false)

	member := w.Member(used, topic)
	w.Progress(member, topic, 0, 5)
	member.Close()
	second.fails("plans approve 2", "is not applied")
	w.expectCommits(used, topic, "0:5")
}

func TestGroupThatStartsAfterTheLastCheckIsRefusedByKafka(t *testing.T) {
	w := fakeWorld(t)
	topic := w.Topic(1, 10)
	group, asked, joined := w.Group(topic, 4), make(chan struct{}), make(chan struct{})
	w.Fake.ControlKey(int16(kmsg.DeleteGroups), func(kmsg.Request) (kmsg.Response, error, bool) {
		w.Fake.DropControl()
		close(asked)
		w.Fake.SleepControl(func() { <-joined })
		return nil, nil, false
	})
	w.restart(func(c *cluster.Config) { c.Kafka.Timeout = 0 })
	plan := w.preview(deletion(group))
	ended := w.submitAside(plan)
	<-asked
	w.Member(group, topic)
	close(joined)
	Equal(t, "the state", ended(), reset.Failed)
	Contains(t, w.moves(plan)[0].Cause, "NON_EMPTY_GROUP")
	w.expectCommits(group, topic, "0:4")
}

func TestSizesAreAskedForOnlyWhenNeededAndThenKept(t *testing.T) {
	w := fakeWorld(t)
	var requests atomic.Int32
	w.Fake.ControlKey(int16(kmsg.DescribeLogDirs), func(kmsg.Request) (kmsg.Response, error, bool) {
		requests.Add(1)
		return nil, nil, false
	})
	topic, m := w.Topic(1, 10), w.terminal()
	w.nextRead()
	m.get("/topics")
	m.get("/topic?name=" + topic)
	Equal(t, "requests for plain pages", requests.Load(), 0)
	m.get("/topics?unread=1")
	m.run("topics", "list", "--sizes")
	Equal(t, "requests to three brokers", requests.Load(), 3)
}

func TestRetentionDeletesNothingOfACompactedTopic(t *testing.T) {
	w := fakeWorld(t)
	w.CreateTopic("table", 1, 1, map[string]*string{"cleanup.policy": new("compact")})
	w.Commit("reader", "table", 0)
	Contains(t, w.terminal().call("GET /topic?name=table&retention=1s", "", http.StatusOK), "only compacted", `"losses":[]`)
}

// leaveToOthers takes from Tidemark the right to describe something, by giving it to another user.
func (y *graveyard) leaveToOthers(resource *kadm.ACLBuilder) {
	y.t.Helper()
	_, err := y.Admin.CreateACLs(y.t.Context(), resource.Allow("User:other").AllowHosts("*").Operations(kadm.OpDescribe))
	Check(y.t, err)
}

// housekeepingWithHiddenTopics leaves Tidemark no permission on topics whose names start with "no".
func housekeepingWithHiddenTopics(y *graveyard, m *terminal) {
	y.CreateTopic("not-ours", 1, 1, nil)
	y.Commit("dead-001", "not-ours", 0)
	y.followsLog()
	y.recorded("dead-001")
	y.leaveToOthers(kadm.NewACLs().Topics("no").ResourcePatternType(kadm.ACLPatternPrefixed))
	Eventually(y.t, "the hidden commit to be known", func() bool { return len(y.preview(deletion("dead-001")).Summary.Blockers) > 0 })
	m.fails("groups delete dead-001 --execute", "a topic that Tidemark may not describe")
	m.run("groups", "delete", "dead-000")

	y.denyLog()
	y.awaitDenial()
	m.fails("groups delete dead-001 --execute", "may have commits on topics that Tidemark may not describe")
	y.expectListed("dead-001", true)
}

// housekeepingWithNoSizes also leaves Tidemark no permission on the cluster itself.
func housekeepingWithNoSizes(y *graveyard, m *terminal) {
	t := y.t
	y.CreateTopic("fresh", 1, 1, nil) // which makes the kept sizes old
	y.leaveToOthers(kadm.NewACLs().Clusters().ResourcePatternType(kadm.ACLPatternLiteral))
	Eventually(t, "the ACLs", func() bool { // Kafka 2.8 refuses by listing no directory
		brokers, err := y.Admin.DescribeAllLogDirs(t.Context(), nil)
		dirs := 0
		brokers.Each(func(kadm.DescribedLogDir) { dirs++ })
		return err != nil || dirs == 0
	})
	y.nextRead()
	unread := m.run("topics", "list", "--unread", "--json")
	lacks(t, unread, "not-ours")
	topic := decode[[]api.Topic](t, unread)[0]
	Equal(t, "the size", topic.DiskBytes, nil)
	Contains(t, topic.DiskProblem, "CLUSTER_AUTHORIZATION_FAILED")
	Contains(t, m.get("/topics?unread=1"), "The size of 3 topics is unknown: no permission")
}
