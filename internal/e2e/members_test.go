package e2e

import (
	"encoding/csv"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/api"
	"tidemark/internal/pace"
	. "tidemark/internal/testenv"
	"tidemark/offsets"
	"tidemark/offsets/overview"
)

// work has a member poll, spend some time on each batch, and commit it, until the test ends.
func work(t *testing.T, member *kgo.Client, batch int, takes time.Duration) {
	var working sync.WaitGroup
	t.Cleanup(working.Wait)
	working.Go(func() {
		for ctx := t.Context(); pace.Sleep(ctx, takes); {
			_ = member.CommitRecords(ctx, member.PollRecords(ctx, batch).Records()...) // the next commit makes up for one that fails
		}
	})
}

// twoReplicas starts two consumers with one client id on a backlog of an hour ago. The second stays behind on each of its partitions.
// It returns that one as franz-go's admin client describes it.
func twoReplicas(t *testing.T, options func(replica string) []kgo.Opt) (w *world, group string, slow kadm.DescribedGroupMember) {
	t.Helper()
	t.Parallel()
	w = idleWorld(t, Connect(t, SharedApache(t).Brokers))
	topic := w.Topic(4, 0)
	group = w.Group(topic, 0, 0, 0, 0)
	first, second := w.MemberWith(options("a"), group, topic), w.MemberWith(options("b"), group, topic)
	Eventually(t, "two partitions each", func() bool {
		described, err := w.Admin.DescribeGroups(t.Context(), group)
		Check(t, err)
		id, _ := second.GroupMetadata()
		for _, m := range described[group].Members {
			if m.MemberID == id {
				slow = m
			}
		}
		return described[group].State == offsets.Stable && len(described[group].Members) == 2 && slow.MemberID == id
	})
	w.Produce(topic, 4, 0, 2000)
	work(t, first, 1000, time.Millisecond)
	work(t, second, 2, 200*time.Millisecond)
	w.start()
	return w, group, slow
}

func TestTheSlowOneOfTwoRealConsumersIsNamedEverywhereButOnShareLinks(t *testing.T) {
	w, group, slow := twoReplicas(t, func(string) []kgo.Opt { return nil })
	host, id := strings.TrimPrefix(slow.ClientHost, "/"), strings.TrimPrefix(slow.MemberID, "member-")[:8]
	named := fmt.Sprintf("Member member on %s (id %s) stands out", host, id)
	w.viewed(group, func(g *overview.Group) bool {
		return strings.Contains(g.Reason, named) && strings.Contains(g.Reason, ": it reads")
	})

	m := w.terminal()
	brokersLag := func() (lag int64) {
		lags, err := w.Admin.Lag(t.Context(), group)
		Check(t, err)
		for _, p := range lags[group].Lag.Sorted() {
			if p.Member.MemberID == slow.MemberID {
				lag += p.Lag
			}
		}
		return lag
	}
	before, g, after := brokersLag(), decode[api.Group](t, m.run("groups", "describe", group, "--json")), brokersLag()
	i := slices.IndexFunc(g.Members, func(m api.Member) bool { return m.ID == slow.MemberID })
	ours, other := g.Members[i], g.Members[1-i]
	Equal(t, "the replicas look alike", ours.ClientID+ours.Host, other.ClientID+other.Host)
	if *ours.Lag > before || *ours.Lag < after || *other.Lag != 0 || *ours.ReadRate <= 0 || *ours.LagSeconds < 1800 {
		t.Fatalf("the broker has a lag of %d to %d, and the members are %s", before, after, asJSON(t, g.Members))
	}
	sheet, err := csv.NewReader(strings.NewReader(m.call("GET /lag.csv?group="+group, "", http.StatusOK))).ReadAll()
	Check(t, err)
	Equal(t, "the last columns", strings.Join(sheet[0][8:], " "), "owner problem owner_host owner_instance_id owner_member_id")
	assigned, _ := slow.Assigned.AsConsumer()
	for n, p := range g.Partitions {
		owner := other.ID
		if slices.Contains(assigned.Topics[0].Partitions, p.Partition) {
			owner = slow.MemberID
		}
		Equal(t, "the owner in JSON", p.Owner+" "+p.OwnerHost+" "+p.OwnerMemberID, "member "+host+" "+owner)
		Equal(t, "the owner in CSV", strings.Join(sheet[n+1][8:], ","), "member,,"+host+",,"+owner)
	}
	row := "member " + host + " - " + id + " 2 "
	Contains(t, squeezed(m.run("groups", "describe", group)), host+" - "+id)
	Contains(t, squeezed(m.said), named, row)
	Contains(t, squeezed(m.run("groups", "describe", group, "--members")), row)

	for _, link := range []string{
		m.sharePath("--group", group), m.sharePath("--group", group, "--frozen"), m.sharePath("--search", group),
	} {
		Contains(t, m.get(link), group)
		lacks(t, m.get(link), host, id, "Member ")
	}
	b := signedIn(t, m.site)
	b.Open(m.base + groupURL(group))
	Contains(t, b.Text(), named)
	Contains(t, b.Eval(`document.querySelector("#positions").innerText`), host+", id "+id)
	Contains(t, b.Eval(`document.querySelector("#members tbody tr").innerText`), host+", id "+id, "/s")
	b.Shoot("slow-member")
}

func TestASlowStaticMemberIsNamedByItsInstanceID(t *testing.T) {
	w, group, _ := twoReplicas(t, func(replica string) []kgo.Opt { return []kgo.Opt{kgo.InstanceID("replica-" + replica)} })
	w.viewed(group, func(g *overview.Group) bool { return strings.Contains(g.Reason, "(instance replica-b) stands out") })
	m := w.terminal()
	Contains(t, m.run("groups", "describe", group, "--json"), `"owner_instance_id":"replica-a"`, `"instance_id":"replica-b"`)
	Contains(t, m.call("GET /lag.csv?group="+group, "", http.StatusOK), ",replica-a,", ",replica-b,")
	Contains(t, m.get(groupURL(group)), "instance replica-a")
}
