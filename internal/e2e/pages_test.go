package e2e

import (
	"html"
	"net/http"
	"net/url"
	"strings"
	"testing"

	. "tidemark/internal/testenv"
	"tidemark/offsets/overview"
)

func TestAwkwardGroupNamesWorkOnEveryPageAndStayText(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		topic, s := w.Topic(1, 10), w.site()
		for _, name := range []string{"dc-1/tx", "a@b", "a&b", "50%", "..", "<b>x</b>", "=1+1", `a "b" \{c}, é`, " padded "} {
			w.Commit(name, topic, 5)
			w.viewed(name, func(g *overview.Group) bool { return g.Lag.Known })
			query := "?group=" + url.QueryEscape(name)
			shows := func(page string) {
				t.Helper()
				Contains(t, page, ">"+html.EscapeString(name)+"<")
				Equal(t, "markup in "+s.at(), strings.Contains(page, "<b>x</b>"), false)
			}
			Contains(t, s.get("/?q="+url.QueryEscape(name)), `href=".`+groupURL(name)+`"`)
			shows(s.get(groupURL(name)))
			shows(s.post("/snapshots/new"+query, http.StatusOK, "name", name))
			snapshot := s.at()
			shows(s.get("/move" + query))
			shows(s.post("/move"+query, http.StatusOK, "strategy", "earliest", "topic", topic))
			shows(s.post(s.at(), http.StatusOK, "do", "apply", "revision", "1", "chosen.0", "on", "to.0", "0", "reason", name))
			w.expectCommits(name, topic, "0:0")
			for _, path := range []string{
				"/plans" + query, "/audit" + query, "/snapshots" + query, snapshot + "/compare", snapshot + "/edit",
			} {
				shows(s.get(path))
			}
			s.post(snapshot+"/restore", http.StatusOK, "group", name)
			s.post(s.at(), http.StatusOK, "do", "apply", "revision", "1", "chosen.0", "on", "to.0", "5")
			w.expectCommits(name, topic, "0:5")
		}
	})
}

func TestBlankFieldLeavesItsPartitionAlone(t *testing.T) {
	w := fakeWorld(t)
	topic, s := w.Topic(3, 2000), w.site()
	group := w.Group(topic, 5, 5, 5)
	s.post(
		"/move?group="+group, http.StatusOK, "strategy", "offsets", "at:"+topic+"/0",
		" 1,200 ", "at:"+topic+"/1", "", "at:"+topic+"/2", "7",
	)
	plan := s.at()

	page := s.post(plan, http.StatusOK, "do", "apply", "revision", "1", "chosen.0", "on", "to.0", "1,200", "chosen.1", "on", "to.1", "")
	Contains(t, page, "nothing was applied")
	w.expectCommits(group, topic, "0:5 1:5 2:5")

	Contains(t, s.post(plan, http.StatusConflict, "do", "apply", "revision", "1"), "has changed")
	Contains(t, s.post(
		plan, http.StatusUnprocessableEntity, "do", "apply", "revision", "2", "chosen.0", "on", "to.0", "12x",
	), `value="12x"`, "not a whole number")
	s.post(plan, http.StatusOK, "do", "apply", "revision", "2", "chosen.0", "on", "to.0", "1,200", "to.1", "7")
	w.expectCommits(group, topic, "0:1200 1:5 2:5")
}

func TestMoveFormNamesWhatIsWrongAndKeepsWhatWasTyped(t *testing.T) {
	w := fakeWorld(t)
	topic, s := w.Topic(1, 10), w.site()
	path := "/move?group=" + w.Group(topic, 5)
	for message, fields := range map[string][]string{
		"Choose at least one topic": {"strategy", "earliest"},
		"Choose where to move":      {"topic", topic},
		"A number is missing":       {"strategy", "offset", "topic", topic},
		"Give a date and time":      {"strategy", "time", "topic", topic},
		"could be January 2":        {"strategy", "time", "time", "01/02/2027 10:00", "topic", topic},
		"from 1970 on":              {"strategy", "time", "time", "1969-12-31 23:59:59.999", "topic", topic},
		"is not a duration":         {"strategy", "duration", "duration", "15", "topic", topic},
		"not a partition":           {"strategy", "latest", "topic", topic, "partitions:" + topic, "x"},
		"at least one partition":    {"strategy", "offsets"},
	} {
		Contains(t, s.post(path, http.StatusUnprocessableEntity, append(fields, "shift", "-42")...), message, `value="-42"`)
	}
	Contains(t, s.post("/move", http.StatusNotFound, "name", "biling", "strategy", "earliest", "other", topic), "no group named biling")
}

func TestGroupListIsFilteredSortedAndPaged(t *testing.T) {
	w := fakeWorld(t)
	topic, other, s := w.Topic(1, 100), w.Topic(1, 100), w.site()
	for i := range int64(60) {
		w.Commit("Reader-"+strings.Repeat("x", int(i)), topic, i)
	}
	w.Commit("other", other, 99)
	w.nextRead()
	listed := func(query string) []string {
		var names []string
		for _, part := range strings.Split(s.get("/?"+query), `name="group" value="`)[1:] {
			name, _, _ := strings.Cut(part, `"`)
			names = append(names, name)
		}
		return names
	}
	Equal(t, "the first page", len(listed("")), 50)
	Equal(t, "the furthest behind", listed("")[0], "Reader-")
	Equal(t, "the least behind", listed("reverse=1")[0], "other")
	Equal(t, "the second page of a search", len(listed("q=READER&page=2")), 10)
	Equal(t, "a search by topic", strings.Join(listed("q="+other), " "), "other")
	Equal(t, "running groups", len(listed("show=running")), 0)
}

func TestAuditLogIsFilteredByGroupActorAndTime(t *testing.T) {
	w := fakeWorld(t)
	topic, s := w.Topic(1, 10), w.site()
	first, second := w.Group(topic, 5), w.Group(topic, 5)
	w.snapshot(first)
	w.snapshot(second)
	w.snapshot()
	for query, want := range map[string]int{
		"": 3, "group=" + first: 2, "actor=ONCALL": 3, "actor=nobody": 0, "since=2001-01-01": 3,
		"until=2001-01-01+10:00": 0, "since=2999-01-01": 0,
	} {
		Equal(t, "entries for "+query, strings.Count(s.get("/audit?"+query), "snapshot taken"), want)
	}
}
