package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/alecthomas/kong"
	"github.com/twmb/franz-go/pkg/kadm"
	"golang.org/x/sync/errgroup"

	"tidemark/handlers"
	"tidemark/internal/auth"
	"tidemark/internal/cli"
	"tidemark/internal/monitor"
	"tidemark/internal/ops"
	"tidemark/internal/sources"
	. "tidemark/internal/testenv"
	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/store"
)

func TestMain(m *testing.M) { Main(m) }

const (
	topics     = 200
	partitions = 25
	records    = 10
	token      = "the benchmark's admin token"
)

// seed creates the workload, in which each group commits on two topics, and returns its total lag.
func seed(b *testing.B, c *Cluster, groups int) (lag int64) {
	topic := func(n int) string { return fmt.Sprintf("topic-%04d", n%topics) }
	for n := range topics {
		c.CreateTopic(topic(n), partitions, 1, nil)
		c.Produce(topic(n), partitions, 0, records)
	}
	var commits errgroup.Group
	commits.SetLimit(16)
	for g := range groups {
		var at kadm.Offsets
		for i := range 2 * partitions {
			behind := int64((g + i) % (records + 1))
			at.AddOffset(topic(2*g+i/partitions), int32(i%partitions), records-behind, -1)
			lag += behind
		}
		commits.Go(func() error { return c.Admin.CommitAllOffsets(b.Context(), fmt.Sprintf("group-%05d", g), at) })
	}
	Check(b, commits.Wait())
	return lag
}

// tidemark is a server in this process, with a signed-in browser.
type tidemark struct {
	url, cookie string
	cluster     *ops.Desk
}

func start(b *testing.B, c *Cluster) *tidemark {
	db := Store(b, Database(b))
	cluster := ops.NewCluster(ops.Config{Name: "default", Kafka: kafka.Config{Brokers: c.Brokers}, Interval: time.Hour}, db)
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { cluster.Run(ctx) })
	accounts := auth.New(db)
	accounts.AdminToken = token
	server := httptest.NewServer(handlers.New(handlers.Config{Clusters: []*ops.Cluster{cluster}, Auth: accounts}))
	b.Cleanup(func() { server.Close(); stop(); running.Wait() })
	link, err := accounts.NewSetupSecret(ctx)
	Check(b, err)
	cookie, err := accounts.SetUp(ctx, link, "bench", token)
	Check(b, err)
	desk := cluster.As(auth.Actor{Grants: access.Everything()})
	Eventually(b, "the first read", func() bool { return desk.View().Settled() })
	return &tidemark{server.URL, cookie, desk}
}

func (t *tidemark) run(b *testing.B, out io.Writer, line string) {
	parser := kong.Must(&cli.Commands{}, cli.Options(b.Context(), cli.Console{Out: out, Err: io.Discard})...)
	chosen, err := parser.Parse(append(strings.Fields(line), "--url", t.url, "--token", token))
	Check(b, err)
	Check(b, chosen.Run())
}

func (t *tidemark) get(b *testing.B, path string) {
	request, err := http.NewRequestWithContext(b.Context(), http.MethodGet, t.url+path, nil)
	Check(b, err)
	request.AddCookie(&http.Cookie{Name: "tidemark_sign_in", Value: t.cookie})
	response, err := http.DefaultClient.Do(request)
	Check(b, err)
	_, err = io.Copy(io.Discard, response.Body)
	Check(b, errors.Join(err, response.Body.Close()))
	Equal(b, "the page", fmt.Sprint(response.StatusCode, response.Request.URL.Path), fmt.Sprint(http.StatusOK, request.URL.Path))
}

func each(b *testing.B, name string, work func(*testing.B)) {
	b.Run(name, func(b *testing.B) {
		work(b) // warms up connections and the brokers' compilers
		for b.Loop() {
			work(b)
		}
	})
}

func BenchmarkApache(b *testing.B)  { measure(b, Connect(b, SharedApache(b).Brokers), 2000) }
func BenchmarkKfake(b *testing.B)   { measure(b, Fake(b), 2000) }
func BenchmarkTenfold(b *testing.B) { measure(b, Fake(b), 20_000) }

func measure(b *testing.B, c *Cluster, groups int) {
	lag := seed(b, c, groups)
	t := start(b, c)
	measureReads(b, c, lag)

	var csv, json strings.Builder
	t.run(b, io.Discard, "snapshots take")
	t.run(b, &csv, "snapshots export 1 --format csv")
	t.run(b, &json, "snapshots export 1")
	t.run(b, io.Discard, "snapshots restore 1 --execute")
	csvFile, jsonFile := filepath.Join(b.TempDir(), "all.csv"), filepath.Join(b.TempDir(), "all.json")
	Check(b, errors.Join(os.WriteFile(csvFile, []byte(csv.String()), 0o600), os.WriteFile(jsonFile, []byte(json.String()), 0o600)))

	for _, page := range []string{"/?q=topic-00&sort=lag", "/group?name=group-00007", "/plans/1?page=500", "/snapshots/1?page=500", "/snapshots/1/compare", "/audit?group=group-00007"} {
		each(b, "page "+strings.ReplaceAll(page[1:], "/", "."), func(b *testing.B) { t.get(b, page) })
	}
	wide := "--group group-00001 --to-earliest --execute"
	for n := range 1000 / partitions {
		wide += fmt.Sprintf(" --topic topic-%04d", n)
	}
	for _, command := range []struct {
		name, line string
		theirs     bool // Kafka's tool takes the same line
	}{
		{"list", "groups list", false},
		{"describe", "groups describe group-00007", false},
		{"snapshot", "snapshots take", false},
		{"export", "snapshots export 1", false},
		{"import csv", "snapshots import " + csvFile, false},
		{"import json", "snapshots import " + jsonFile, false},
		{"move 1000", "reset " + wide, true},
		{"restore all", "reset --all-groups --execute --from-file " + csvFile, true},
	} {
		each(b, command.name, func(b *testing.B) { t.run(b, io.Discard, command.line) })
		if command.theirs && c.Fake == nil {
			b.Run(command.name+" by Kafka's tool", func(b *testing.B) { kafkaTool(b, c, "--reset-offsets"+strings.TrimPrefix(command.line, "reset")) })
		}
	}
	b.Run("queued plan", func(b *testing.B) { measureQueue(b, c, t) })
}

// kafkaTool runs kafka-consumer-groups.sh as people do: in a JVM of its own.
func kafkaTool(b *testing.B, c *Cluster, line string) {
	for b.Loop() {
		out, err := Java(b.Context(), append([]string{"org.apache.kafka.tools.consumer.group.ConsumerGroupCommand", "--bootstrap-server", c.Brokers[0]}, strings.Fields(line)...)...).Output()
		Check(b, err)
		Equal(b, "an error from Kafka's tool", strings.Contains(string(out), "Error:"), false)
	}
}

func measureReads(b *testing.B, c *Cluster, lag int64) {
	client := kafka.NewClient(kafka.Config{Brokers: c.Brokers})
	defer client.Close()
	m := monitor.New(sources.Reader{Kafka: client}, time.Hour)
	each(b, "read", func(b *testing.B) {
		m.Read(b.Context())
		Equal(b, "the lag", m.View().Lag, lag)
	})
	each(b, "read by kadm", func(b *testing.B) {
		lags, err := c.Admin.Lag(b.Context())
		Check(b, err)
		var total int64
		for _, group := range lags {
			total += group.Lag.Total()
		}
		Equal(b, "the lag", total, lag)
	})
}

// measureQueue reports how long after its last member has left a group is moved, read back and audited.
func measureQueue(b *testing.B, c *Cluster, t *tidemark) {
	var slowest time.Duration
	for range 20 {
		member := c.Member("group-00003", "topic-0006")
		t.run(b, io.Discard, "reset --group group-00003 --all-topics --to-earliest --execute --when-stopped --no-wait")
		plans, err := t.cluster.Plans(b.Context(), store.PlanFilter{Cursor: store.Cursor{Limit: 1}})
		Check(b, err)
		member.LeaveGroup()
		left, plan := time.Now(), plans[0]
		Eventually(b, "the plan", func() bool {
			plan, err = t.cluster.Plan(b.Context(), plan.ID)
			return err == nil && plan.State == offsets.Applied
		})
		slowest = max(slowest, plan.EndedAt.Sub(left))
		member.Close()
	}
	b.ReportMetric(float64(slowest.Milliseconds()), "slowest-ms")
	b.ReportMetric(0, "ns/op")
}
