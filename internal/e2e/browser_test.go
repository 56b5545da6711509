package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	. "tidemark/internal/testenv"
)

func TestTheMainJobInABrowser(t *testing.T) {
	t.Parallel()
	c := Connect(t, SharedApache(t).Brokers)
	topic, group := c.Topic(3, 300), Name("ledger")
	c.Commit(group, topic, 200, 210, 220)
	c.Commit(Name("ledger"), topic, 300, 300, 300)
	p := launch(t, Tidemark(
		t, "serve", "--brokers", strings.Join(c.Brokers, ","), "--data-dir", t.TempDir(), "--interval", "1s", "--snapshot-every", "0",
	))
	b := NewBrowser(t, "Asia/Tokyo")
	expect := func(want string) { t.Helper(); Equal(t, "the broker's commits", c.Commits(group, topic), want) }

	b.Open(p.base + p.setupPath())
	b.Type("name", "oncall")
	b.Type("password", password)
	b.Type("again", password)
	b.Press("Create and sign in")
	b.Press("oncall")
	b.Type("token", "deploy-script")
	b.Enter()
	Contains(t, b.Text(), "TIDEMARK_TOKEN=tm_")
	b.Shoot("account")
	b.Press("Sign out")
	b.Shoot("sign-in")
	b.Type("name", "oncall")
	b.Type("password", password)
	b.Enter()

	b.Type("q", "ledger")
	Eventually(t, "the filter in the URL", func() bool { return strings.Contains(b.Eval("location.search"), "q=ledger") })
	Equal(t, "the group with most lag", b.Eval(`document.querySelector("tbody a").innerText`), group)
	b.Press(group)
	Contains(t, b.Text(), "270")

	b.Press("Take snapshot")
	b.Type("name", "before the rewind")
	b.Enter()
	Contains(t, b.Text(), "3 offsets of 1 group")

	// The browser is in Tokyo, and the zone beside the field says UTC.
	b.Open(p.base + groupURL(group))
	b.Press("Move offsets")
	b.Type("time", c.TimeOf(120).Format("2006-01-02 15:04:05"))
	Equal(t, "the zone", b.Eval(`document.querySelector("main [name=zone]").value`), "UTC")
	b.Press("Preview")
	b.Await(Value(2, 120))
	expect("0:200 1:210 2:220")
	b.Type("reason", "replay after the bad deploy")
	b.Enter()
	expect("0:200 1:210 2:220")
	b.Press("Apply now")
	Contains(t, b.Text(), "3 partitions: 3 verified")
	b.Shoot("applied")
	expect("0:120 1:120 2:120")

	b.Press("Undo")
	b.Press("Apply now")
	expect("0:200 1:210 2:220")

	b.Press("Snapshots")
	b.Shoot("snapshots")
	b.Press("Import a file")
	b.Shoot("import")
	b.Press("Snapshots")
	b.Press("before the rewind")
	b.Press("Edit")
	b.Type("to.1", "42")
	b.Shoot("edit")
	b.Press("Save as a new snapshot")
	Contains(t, b.Text(), "An edit of before the rewind")
	b.Shoot("snapshot")
	b.Press("Compare")
	Contains(t, b.Text(), "1 difference", "+168")
	b.Shoot("compare")
	b.Press("Snapshot 2")
	b.Press("Restore")
	b.Shoot("restore")
	b.Press("Preview")
	b.Press("Apply now")
	expect("0:200 1:42 2:220")

	b.Open(p.base + groupURL(group))
	b.Press("Audit log")
	Equal(t, "the log", b.Eval(`[...document.querySelectorAll("tbody .tag")].map(e => e.innerText).reverse()`),
		"snapshot taken,plan applied,plan applied,snapshot edited,plan applied")
	Contains(t, b.Text(), "oncall", "replay after the bad deploy", "Undo plan 1", "Restore snapshot 2")
	b.Shoot("audit")
	b.Press("Move to " + c.TimeOf(120).Format(time.DateOnly))
	Contains(t, strings.Join(strings.Fields(b.Text()), " "), topic+"/1 210 120 −90 verified")
	b.Shoot("entry")
}

func TestSkippingTheBadRecordInTheDemo(t *testing.T) {
	t.Parallel()
	b := NewBrowser(t, "UTC")
	p := launch(t, Tidemark(t, "demo"))
	b.Open(p.base)
	Contains(t, b.Text(), "Demo", "Retention deleted")
	b.Await("Falling behind")
	b.Await("Catching up")
	b.Await("The commit on orders/3 has not moved")
	b.Shoot("groups")
	b.Press("Audit")
	Contains(t, b.Text(), "Rewound by", "Jumped ahead by", "Offsets deleted", "Lost ")
	b.Shoot("events")
	b.Open(p.base + groupURL("warehouse-export"))
	b.Shoot("overtaken")
	b.Open(p.base + groupURL("billing-invoices"))
	b.Await("billing-invoices-2")
	b.Shoot("group")

	b.Open(p.base + groupURL("billing-invoices"))
	b.Press("Move offsets")
	b.Type("duration", "1h")
	b.Shoot("move")
	b.Press("Preview")
	b.Await(`{"order"`)
	b.Shoot("preview")
	b.Press("Discard")

	b.Open(p.base + groupURL("billing-invoices"))
	b.Press("Skip a record")
	Contains(t, b.Text(), "orders/3", "is not valid JSON")
	b.Shoot("log")
	b.Press("Skip…")
	Contains(t, b.Text(), "Tidemark removes 3 members", "On the 5 partitions that the plan does not move", "a skipped record may still be")
	b.Shoot("skip")
	b.Press("Apply now, without stopping")
	b.Await("1 partition: 1 verified")
	b.Await("The group has gone on") // without a reload
	Contains(t, b.Text(), "billing-invoices-2 on 127.0.0.1", "Download the skipped records")
	b.Shoot("gone-on")
	b.Open(p.base + groupURL("billing-invoices"))
	Eventually(t, "the group to catch up", func() bool {
		return b.Eval(`parseInt(document.querySelector("#facts b").innerText) < 30`) == "true"
	})

	b.Press("Move offsets")
	b.Type("duration", "1h")
	b.Press("Preview")
	b.Press("Apply when the group stops")
	b.Shoot("queued")
	p.post("/demo", http.StatusOK, "stop", "billing-invoices")
	b.Await("6 partitions: 6 verified")
	b.Open(p.base + groupURL("billing-invoices"))
	b.Press("▸ billing-invoices")
	b.Await("% done") // and no further than the bad record

	p.header.Set("Host", "elsewhere.invalid")
	p.do(http.MethodGet, "/", "", nil, http.StatusForbidden)
}

func TestRefreshKeepsFocusTicksAndTheTable(t *testing.T) {
	t.Parallel()
	c := Fake(t)
	topic := c.Topic(1, 100)
	c.Commit("first", topic, 10)
	c.Commit("second", topic, 20)
	b := NewBrowser(t, "UTC")
	p := launch(t, Tidemark(t, "serve", "--brokers", c.Brokers[0], "--database-url", Database(t), "--interval", "200ms"))
	p.setUp(p.setupPath())
	b.Open(p.base + "/signin")
	b.Type("name", "oncall")
	b.Type("password", password)
	b.Enter()
	b.Click(`[name=group][value=first]`)
	b.Type("q", "s")

	c.Commit("first", topic, 63)
	state := func() string {
		return fmt.Sprint(b.Eval(`[...document.querySelectorAll("[name=group]")].map(e => e.value + ":" + e.checked)`), " ",
			b.Eval(`document.activeElement.name + "=" + document.activeElement.value`))
	}
	Eventually(t, "the groups to change places", func() bool { return strings.HasPrefix(state(), "second") })
	Equal(t, "the page", state(), "second:false,first:true q=s")

	Check(t, p.end(syscall.SIGTERM))
	b.Await("stopped updating")
	Equal(t, "the page without a server", state(), "second:false,first:true q=s")
}
