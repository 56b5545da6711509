package bench

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/api"
	. "tidemark/internal/testenv"
)

// BenchmarkLive times a live move beside that of a stopped group: from the request to apply it, to the broker's time on the commit.
func BenchmarkLive(b *testing.B) {
	c := apache(b)
	s := serve(b, c, Database(b), "--interval", "10s")
	log := c.CommitLog()
	for _, size := range []struct{ partitions, members int }{{12, 3}, {1000, 50}} {
		const filled = 100
		topic := c.Topic(int32(size.partitions), filled)
		for _, protocol := range []string{"classic", "consumer"} {
			stopped, live := Name("stopped"), Name("live")
			s.run(b, "reset --create-group --to-latest --execute --topic "+topic+" --group "+stopped+" --group "+live)
			var members []*kgo.Client
			for range size.members {
				options := []kgo.Opt{
					kgo.ConsumerGroup(live), kgo.ConsumeTopics(topic), kgo.DisableAutoCommit(), kgo.Balancers(kgo.RangeBalancer()),
				}
				if protocol == "consumer" {
					options = append(options, kgo.ServerSideBalancer())
				}
				member := c.NewClient(options...)
				member.PauseFetchTopics(topic)
				members = append(members, member)
			}
			b.Run(fmt.Sprintf("%s, %d partitions, %d members", protocol, size.partitions, size.members), func(b *testing.B) {
				var times [2][]float64
				for turn := range runs + 3 {
					awaitCalm(b, s, live, size.members)
					to := int64(filled - 1 - turn)
					times[0] = append(times[0], timeToCommit(b, s, log, stopped, to, `{}`))
					times[1] = append(times[1], timeToCommit(b, s, log, live, to, `{"live":true}`))
				}
				b.Logf("stopped: %.0f ms; live: %.0f ms", times[0], times[1])
				ofStopped, ofLive := quantile(times[0][1:], 0.5), quantile(times[1][1:], 0.5)
				report(b, ofStopped, "stopped-ms")
				report(b, ofLive, "live-ms")
				report(b, ofLive/ofStopped, "times-as-long")
			})
			for _, member := range members {
				member.Close()
			}
		}
	}
}

// awaitCalm waits until a group has had its members for some seconds, as one has that is running.
func awaitCalm(b *testing.B, s *server, group string, members int) {
	since := time.Now()
	Eventually(b, "the members of "+group, func() bool {
		var g api.Group
		Check(b, json.Unmarshal(s.read(b, api.Prefix+"/group?name="+group), &g))
		if *g.State != "Stable" || len(g.Members) != members {
			since = time.Now()
		}
		return time.Since(since) > 3*time.Second
	})
}

// timeToCommit previews a move, applies it, and waits for its end. It returns the milliseconds from applying to the commit.
func timeToCommit(b *testing.B, s *server, log *CommitLog, group string, to int64, submission string) float64 {
	var plan api.Plan
	Check(b, json.Unmarshal([]byte(s.run(b, fmt.Sprint("reset --json --all-topics --group ", group, " --to-offset ", to))), &plan))
	path := fmt.Sprint(api.Prefix, "/plans/", plan.ID)
	request, err := http.NewRequestWithContext(b.Context(), http.MethodPost, s.url+path+"/apply", strings.NewReader(submission))
	Check(b, err)
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	began := time.Now()
	response, err := s.client.Do(request)
	Check(b, err)
	Check(b, response.Body.Close())
	Eventually(b, "the plan to end", func() bool {
		Check(b, json.Unmarshal(s.read(b, path+"?limit=1"), &plan))
		return plan.State.Final()
	})
	Equal(b, plan.Detail, plan.State, "applied")
	for commit := range log.Of(group) {
		if commit.Offset == to {
			return float64(commit.Time.Sub(began).Microseconds()) / 1000
		}
	}
	return 0
}
