package e2e

import (
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"tidemark/internal/api"
	"tidemark/internal/cluster"
	. "tidemark/internal/testenv"
	"tidemark/offsets/access"
)

// awaitBackground waits until the API says something of the cluster's background work.
func (m *terminal) awaitBackground(what string, holds func(*api.Background) bool) (background *api.Background) {
	m.t.Helper()
	Eventually(m.t, what, func() bool {
		background = decode[[]api.Cluster](m.t, m.call("GET /clusters", "", http.StatusOK))[0].Background
		return background != nil && holds(background)
	})
	return background
}

func takingScreenshots() bool { return os.Getenv("TIDEMARK_SCREENSHOTS") != "" }

func inOrder(b *api.Background) bool {
	return b.HasLeader && !b.HistoryStalled && b.HistoryEndsAt != nil && b.Problem == ""
}

func TestEveryProcessSaysWhenBackgroundWorkStops(t *testing.T) {
	t.Parallel()
	database := Database(t)
	name := regexp.MustCompile(`test_\d+`).FindString(database)
	Check(t, SQL(database, "CREATE USER "+name+"; ALTER DATABASE "+name+" OWNER TO "+name)) // since a superuser lacks no right
	leading := idleWorldOn(t, Fake(t), database+"&user="+name)
	leading.start()
	leading.Group(leading.Topic(1, 10), 5)
	Eventually(t, "a leader", leading.svc.Leading)
	following := idleWorldOn(t, leading.Cluster, leading.database)
	following.start()
	m := following.terminal()
	m.awaitBackground("history", inOrder)
	Contains(t, m.metrics(), `tidemark_leader{cluster="default"} 0`, `tidemark_cluster_has_leader{cluster="default"} 1`,
		`tidemark_history_stalled{cluster="default"} 0`, `tidemark_history_timestamp_seconds{cluster="default"} `)
	lacks(t, m.get("/"), "History is not")
	var b *Browser
	if takingScreenshots() {
		b = signedIn(t, m.site)
	}

	Check(t, SQL(leading.database, `CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'no <space> left'; END $$;
		CREATE TRIGGER refuse BEFORE INSERT OR UPDATE ON history_heads EXECUTE FUNCTION refuse()`))
	stalled := m.awaitBackground("the failure", func(b *api.Background) bool { return b.HistoryStalled && b.HasLeader })
	Contains(t, stalled.Problem, "History is not being written.", "no <space> left")
	Contains(t, m.run("clusters"), "no <space> left")
	Contains(t, m.metrics(), `tidemark_history_stalled{cluster="default"} 1`)
	Contains(t, m.get("/topics"), "History is not being written.", "no &lt;space&gt; left", "History ends at")
	seenByViewer := m.invite("viewer", access.Grant{Role: access.Viewer}).get("/topics")
	Contains(t, seenByViewer, "History is not being written.", "An admin can see the cause.")
	lacks(t, seenByViewer, "space&gt; left")
	if b != nil {
		b.Await("no <space> left") // with no reload
		b.Shoot("history-stalled")
	}
	Check(t, SQL(leading.database, "DROP TRIGGER refuse ON history_heads"))
	m.awaitBackground("history to go on", inOrder)

	Check(t, SQL(leading.database, "REVOKE INSERT ON history_heads FROM CURRENT_USER"))
	Eventually(t, "the page to name the cause", func() bool { return strings.Contains(m.get("/"), "cannot write to its database") })
	Contains(t, m.get("/audit"), "No Tidemark process leads this cluster")
	Contains(t, m.metrics(), `tidemark_cluster_has_leader{cluster="default"} 0`, `tidemark_history_stalled{cluster="default"} 1`)
	m.awaitBackground("no leader", func(b *api.Background) bool { return !b.HasLeader })
}

func TestAReadOnlyProcessLeavesTheLeadToAnother(t *testing.T) {
	readOnly := fakeWorld(t)
	readOnly.restart(func(c *cluster.Config) { c.ReadOnly = true })
	Eventually(t, "it to lead alone", readOnly.svc.Leading)
	writable := idleWorldOn(t, readOnly.Cluster, readOnly.database)
	writable.start()
	Eventually(t, "the other to lead", func() bool { return writable.svc.Leading() && !readOnly.svc.Leading() })
}
