package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"golang.org/x/sync/errgroup"

	"tidemark/handlers"
	"tidemark/internal/auth"
	"tidemark/internal/cluster"
	. "tidemark/internal/testenv"
	"tidemark/offsets/reset"
)

// everyPage lists the routes that give a signed-in admin a page, with $G and $T for a group and its topic.
func everyPage() (paths []string) {
	notPages := regexp.MustCompile(`^/(api|metrics|switch|account/tokens)|\.(csv|jsonl)|/(export|download|chart|records)\b`)
	for _, role := range []string{"viewer", "reader", "operator", "admin"} {
		for _, line := range whoMay()[role] {
			if path, isGet := strings.CutPrefix(line, "GET "); isGet && !notPages.MatchString(path) {
				paths = append(paths, strings.ReplaceAll(path, " ", ""))
			}
		}
	}
	return paths
}

func TestEveryPageInEveryState(t *testing.T) {
	t.Parallel()
	group, topic := strings.Repeat("WideGroup", 28), strings.Repeat("WideTopic", 27)
	names := strings.NewReplacer(
		"$G", url.QueryEscape(group), "$T", topic, "$N", fmt.Sprint(time.Now().Add(50*time.Second).UnixMilli()), ":id", "1",
	)
	tour := func(t *testing.T, b *Browser, s *site, state string, paths []string) {
		for _, path := range paths {
			b.Open(s.base + names.Replace(path))
			lacks(t, b.Text(), "Something went wrong")
			b.Shoot(state + regexp.MustCompile(`\W+`).ReplaceAllString(strings.Split(path, "?")[0], "-"))
		}
	}
	t.Run("long names", func(t *testing.T) {
		w := fakeWorld(t)
		w.restart(func(c *cluster.Config) { c.Sandbox = true })
		w.CreateTopic(topic, 2, 1, nil)
		w.Produce(topic, 2, 0, 3)
		w.Commit(group, topic, 2, 3)
		w.move(request(reset.ToEarliest{}, group))
		w.snapshot(group)
		w.recorded(group)
		s := w.site()
		b := signedIn(t, s)
		tour(t, b, s, "long", everyPage())
		w.Fake.Close()
		Eventually(t, "the failed read", func() bool { return w.svc.Groups().View().Err != nil })
		tour(t, b, s, "no-kafka", []string{"/", "/group?name=$G", "/topics", "/topic?name=$T", "/log?topic=$T", "/move?group=$G"})
		Contains(t, s.get(groupURL(group)), "These figures were read")

		name := regexp.MustCompile(`test_\d+`).FindString(w.database)
		Check(t, SQL(NeedPostgres(t).URL, "ALTER DATABASE "+name+" ALLOW_CONNECTIONS false"))
		Check(t, SQL(NeedPostgres(t).URL, "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '"+name+"'"))
		tour(t, b, s, "no-postgres", []string{"/"})
		for _, path := range everyPage() {
			Contains(t, s.do(http.MethodGet, names.Replace(path), "", nil, http.StatusServiceUnavailable), "PostgreSQL cannot be reached")
		}
		Contains(t, (&terminal{site: s, token: adminToken}).metrics(), "tidemark_kafka_up")
	})
	t.Run("empty, and then crowded", func(t *testing.T) {
		w := fakeWorld(t)
		s := w.site()
		b := signedIn(t, s)
		tour(t, b, s, "empty", []string{
			"/", "/gone", "/topics", "/snapshots", "/plans", "/alerts", "/audit", "/shares", "/move", "/group?name=$G",
		})
		w.stop()
		commits := kadm.OffsetsList{{Topic: w.Topic(1, 5), At: 1, LeaderEpoch: -1}}.Offsets()
		var seeding errgroup.Group
		seeding.SetLimit(64)
		for n := range 20_000 {
			seeding.Go(func() error { return w.Admin.CommitAllOffsets(t.Context(), fmt.Sprintf("group-%05d", n), commits) })
		}
		Check(t, seeding.Wait())
		w.restart(func(c *cluster.Config) { c.Interval = time.Hour })
		Eventually(t, "the view", func() bool { return w.svc.Groups().View().Settled() })
		w.preview(restore(w.snapshot()))
		server := httptest.NewServer(handlers.New(handlers.Config{Clusters: w.clusters, Auth: auth.New(w.store)}))
		t.Cleanup(server.Close)
		tour(t, b, visit(t, server.URL), "crowded", []string{"/", "/move", "/snapshots/1", "/snapshots/1/restore", "/plans/1"})
	})
}

func TestAMoveByKeyboardAlone(t *testing.T) {
	w, m := twoTeams(t)
	b := signedIn(t, m.site)
	b.Keys("/\bpayro") // chromedp types the slash although the page has prevented that
	b.Enter()
	Contains(t, b.Eval("location.search"), "name=payroll")
	b.Keys("/\b1")
	b.Await("secret-1 group")
	b.Shoot("jump")
	b.TabTo("billing-1")
	b.Enter()
	b.TabTo("Move offsets")
	b.Enter()
	b.TabTo("How long ago")
	b.Keys("2h")
	b.Enter()
	b.TabTo("Apply now")
	b.Enter()
	w.expectCommits("billing-1", "orders", "0:0")
	b.TabTo("Undo")
	b.Enter()
	b.TabTo("Apply now")
	b.Enter()
	w.expectCommits("billing-1", "orders", "0:4")
}
