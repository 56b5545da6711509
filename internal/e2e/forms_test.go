package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"tidemark/handlers"
	"tidemark/internal/auth"
	"tidemark/internal/cluster"
	"tidemark/internal/human"
	. "tidemark/internal/testenv"
	"tidemark/offsets/access"
	"tidemark/offsets/reset"
)

// wideGroup has a commit of 5 on 120 partitions of topic "first", and on 30 of "second".
func wideGroup(t *testing.T) (*world, *site, *Browser) {
	t.Helper()
	w := fakeWorld(t)
	for topic, partitions := range map[string]int32{"first": 120, "second": 30} {
		w.CreateTopic(topic, partitions, 1, nil)
		w.Produce(topic, partitions, 0, 10)
		w.Commit("wide", topic, slices.Repeat([]int64{5}, int(partitions))...)
	}
	s := w.site()
	return w, s, signedIn(t, s)
}

func TestAPreviewKeepsWhatWasTypedThroughPagesAndDownloads(t *testing.T) {
	w, s, b := wideGroup(t)
	member := w.Member("wide", "first")
	plan := w.preview(request(reset.ToEarliest{}, "wide"))
	b.Open(s.base + "/plans/" + human.ID(plan.ID))
	b.Click(`[name="chosen.0"]`)
	b.Click(`[name="chosen.1"]`)
	b.Type("to.2", "3")
	b.Type("reason", "a replay")
	b.Eval(`document.querySelector("select[name=wait]").value = "8h"`)
	b.Press("Next")
	Contains(t, b.Text(), "101 to 150 of 150", "chosen of 150")
	b.Type("to.0", "4")
	b.Press("Download")
	Contains(t, b.Eval(`document.querySelector("meta[http-equiv]").content`), "/export")
	csv := s.get("/plans/" + human.ID(plan.ID) + "/export")
	Equal(t, "the file's start", csv[:20], "first,2,3\nfirst,3,0\n")
	Contains(t, csv, "first,100,4\n")

	b.Press("Apply when")
	plan = w.reload(plan)
	Equal(t, "the plan", fmt.Sprint(plan.State, " ", plan.Wait, " ", plan.Reason), "queued 8h0m0s a replay")
	b.Await("with 1 member")
	b.Shoot("queued")
	member.Close()
	w.await(plan, reset.Applied)
	Contains(t, w.Commits("wide", "first"), "0:5 1:5 2:3 3:0 ", " 100:4 ")
}

func TestAFilterThatHidesRowsAppliesNoneOfThem(t *testing.T) {
	w, s, b := wideGroup(t)
	page := "/plans/" + human.ID(w.preview(request(reset.ToEarliest{}, "wide")).ID)
	b.Open(s.base + page)
	b.Type("filter", "SECOND")
	b.Enter()
	Contains(t, b.Text(), "The filter hides 120 rows")
	lacks(t, b.Text(), "Apply now")
	b.Shoot("filtered-preview")
	b.Eval(`document.querySelector("button[value=only]").value = "apply"`)
	b.Press("Keep only")
	Contains(t, b.Text(), "nothing was applied")
	b.Press("Keep only")
	b.Press("Apply now")
	Contains(t, b.Text(), "30 partitions: 30 verified")
	lacks(t, w.Commits("wide", "first"), ":0")
}

func TestEditsOfASnapshotAndTicksOfARestoreOutlastPagesAndFilters(t *testing.T) {
	w, s, b := wideGroup(t)
	b.Open(s.base + "/snapshots/" + human.ID(w.snapshot("wide").ID) + "/edit")
	b.Type("to.0", "1")
	b.Click(`[name="chosen.1"]`)
	b.Type("name", "edited twice")
	b.Press("Next")
	b.Type("to.0", "2")
	b.Shoot("snapshot-edit")
	b.Press("Previous")
	Equal(t, "the first field", b.Eval(`document.querySelector("[name='to.0']").value`), "1")
	b.Type("filter", "second")
	b.Enter()
	b.Type("to.0", "3")
	b.Press("Save as")
	Contains(t, b.Text(), "edited twice", "149 offsets")
	Contains(t, s.get("/snapshots/2/export?format=csv"), "wide,first,0,1\nwide,first,2,5\n", "wide,first,100,2\n", "wide,second,0,3\n")

	b.Press("Restore")
	b.Click(`[name=topic][value=second]`)
	b.Type("filter", "nothing")
	b.Enter()
	b.Press("Preview")
	Equal(t, "the rows of the preview", b.Eval(`document.querySelectorAll("tbody tr").length`), "30")
}

func TestTicksInTheGroupListOutlastFilteringAndSorting(t *testing.T) {
	_, m := twoTeams(t)
	b := signedIn(t, m.site)
	b.Click(`[value="billing-1"]`)
	b.Type("q", "secret")
	b.Await("Also ticked: billing-1")
	b.Click(`[value="secret-1"]`)
	b.Shoot("ticks")
	b.Follow(`thead a[href*="sort=lag"]`)
	b.Await("Also ticked: billing-1")
	b.Press("Move ticked groups")
	Contains(t, b.Text(), "billing-1, secret-1")
}

func TestAFormThatIsSentTwiceMakesOneThing(t *testing.T) {
	_, m := twoTeams(t)
	secret := regexp.MustCompile(`<pre id="secret".*</pre>`)
	for _, form := range [][]string{
		{"/share", "kind", "live"}, {"/account/tokens", "token", "twice"}, {"/people", "name", "twice"}, {"/people/2", "do", "link"},
	} {
		send := func() string { return secret.FindString(m.post(form[0], http.StatusOK, "once", "1", form[1], form[2])) }
		first := send()
		Contains(t, first, "secret")
		Equal(t, "what "+form[0]+" shows the second time", send(), first)
		Equal(t, "what it shows when it is reloaded", secret.FindString(m.get(m.last.Request.URL.RequestURI())), first)
	}
	audit := m.run("audit")
	for action, want := range map[string]int{
		"share.created": 1, "token.created": 2, "account.created": 2, "account.password-link-made": 1,
	} {
		Equal(t, action, strings.Count(audit, action), want)
	}

	m.post("/share", http.StatusOK, "once", "1", "kind", "live")
	shown := m.last.Request.URL.RequestURI()
	lacks(t, m.invite("other", access.Everything()...).get(shown), `id="secret"`)
	m.run("shares", "revoke", "1")
	m.post("/share", http.StatusOK, "once", "1", "kind", "live")
	Equal(t, "the links after a revoked one is asked for again", m.run("shares", "list", "--json"), "[]\n")
}

func TestPagesAndCommandsThatWriteNameTheirCluster(t *testing.T) {
	w := fakeWorld(t)
	group := w.Group(w.Topic(1, 10), 5)
	east, west := w.config, w.config
	east.Name, west.Name = "east", "west"
	s := w.siteOf(handlers.Config{Clusters: cluster.New(w.store, east, west), Auth: auth.New(w.store)})
	m, b := s.terminal(), signedIn(t, s)
	m.run("reset", "--group", group, "--all-topics", "--to-earliest", "--cluster", "east")
	Contains(t, m.said, "tidemark plans apply 1 --cluster east --url "+s.base)

	b.Open(s.base + "/c/east/plans/1")
	b.Eval(`(select => { select.value = "west"; select.form.requestSubmit() })(document.querySelector("select.cluster"))`)
	b.Await("Consumer groups")
	b.Back()
	b.Await("Apply now on east")
	Equal(t, "the cluster in the header", b.Eval(`document.querySelector("select.cluster").value`), "east")
	b.Shoot("two-clusters")
	m.run("plans", "apply", "1", "--cluster", "east")
	Contains(t, m.said, "tidemark plans undo 1 --execute --cluster east")
}
