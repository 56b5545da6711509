package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"mime/multipart"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kong"

	"tidemark/internal/api"
	"tidemark/internal/cli"
	"tidemark/internal/human"
	. "tidemark/internal/testenv"
	"tidemark/offsets/health"
	"tidemark/offsets/overview"
	"tidemark/offsets/reset"
	"tidemark/store"
)

// terminal runs client commands, in this process, against a site.
type terminal struct {
	*site
	token   string
	account int64 // if it was invited
	stdin   string
	said    string // on standard error, by the last command
}

func (w *world) terminal() *terminal {
	w.t.Helper()
	return w.site().terminal()
}

// terminal makes a token for whoever is signed in.
func (s *site) terminal() *terminal {
	s.t.Helper()
	page := s.post("/account/tokens", http.StatusOK, "token", "runbook")
	return &terminal{site: s, token: regexp.MustCompile(`tm_\w+`).FindString(page)}
}

func (m *terminal) try(args ...string) (string, error) {
	var out, said strings.Builder
	parser := kong.Must(&cli.Commands{}, cli.Options(m.t.Context(), cli.Console{In: strings.NewReader(m.stdin), Out: &out, Err: &said})...)
	chosen, err := parser.Parse(append(args, "--url", m.base, "--token", m.token))
	if err == nil {
		err = chosen.Run()
	}
	m.said = said.String()
	return out.String(), err
}

func (m *terminal) run(args ...string) string {
	m.t.Helper()
	out, err := m.try(args...)
	if err != nil {
		m.t.Fatalf("%q: %v\n%s", args, err, m.said)
	}
	return out
}

// fails checks that a command line, split at spaces, fails with a message.
func (m *terminal) fails(line string, parts ...string) {
	m.t.Helper()
	_, err := m.try(strings.Fields(line)...)
	if err == nil {
		m.t.Fatalf("%s succeeded", line)
	}
	Contains(m.t, err.Error(), parts...)
}

// suggested returns the command that the last one printed.
func (m *terminal) suggested() []string {
	return strings.Fields(regexp.MustCompile(`: tidemark (.*)\n$`).FindStringSubmatch(m.said)[1])
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	Check(t, json.Unmarshal([]byte(text), &value))
	return value
}

func squeezed(text string) string { return strings.Join(strings.Fields(text), " ") }

func TestResetPreviewsThenAppliesAndPrintsItsUndo(t *testing.T) {
	w := fakeWorld(t)
	topic, m := w.Topic(2, 100), w.terminal()
	group := w.Group(topic, 50, 60)
	Contains(t, squeezed(m.run(
		"reset", "--reset-offsets", "--group", group, "--topic", topic+":1", "--shift-by", "-5", "--reason", "why",
	)), topic+" 1 60 55 -5")
	w.expectCommits(group, topic, "0:50 1:60")
	m.run(m.suggested()...)
	w.expectCommits(group, topic, "0:50 1:55")
	m.run(m.suggested()...)
	w.expectCommits(group, topic, "0:50 1:60")

	entries := decode[[]api.Entry](t, m.run("audit", "--group", group, "--actor", "oncall", "--json"))
	first := entries[len(entries)-1]
	Equal(t, "the entry", fmt.Sprint(
		len(entries), " ", first.Actor, first.Reason, *first.Moves[0].From, *first.Moves[0].To,
	), "2 oncall (token runbook)why60 55")
	Contains(t, m.run("plans", "list"), "Undo plan 1", "applied")
}

func TestDescribeGivesTheAgeOfTheOldestUnreadRecord(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		topic, m := w.Topic(3, 100), w.terminal()
		group, before := w.Group(topic, 100, 40, 70), time.Now()
		g := decode[api.Group](t, m.run("groups", "describe", group, "--json"))
		age := time.Duration(*g.LagSeconds * float64(time.Second))
		Equal(t, "the age is that of record 40", age > before.Sub(w.TimeOf(41)) && age < time.Since(w.TimeOf(39)), true)
		Equal(t, "the age where all is read", *g.Partitions[0].LagSeconds, 0)
		Equal(t, "the status", g.Status, health.Stopped)
		Equal(t, "whether it is an estimate", g.Estimated, false)
	})
}

func TestExitStatusSaysWhetherAllWasDone(t *testing.T) {
	w := fakeWorld(t)
	topic, m := w.Topic(2, 100), w.terminal()
	group := w.Group(topic, 50, 60)
	reset := "reset --execute --group " + group
	m.fails(reset+" --all-topics --to-offset 1,500", "past the log end", "--allow-clamp")
	Contains(t, m.said, "with no target yet")
	lacks(t, m.said, "0 skipped")
	m.fails(reset+" --all-topics --to-offset=", "missing")
	m.fails(reset+" --topic "+topic+": --to-latest", "lists no partition")
	m.fails(reset+" --topic "+topic+":7 --to-latest", "no such partition", "--skip-unmovable")
	m.fails(reset+" --topic "+topic+":7 --to-latest --skip-unmovable", "no partition is left")
	m.fails(reset+" --to-latest", "--topic or --all-topics")
	m.fails(reset+" --all-topics", "say where")
	m.fails(reset+" --all-topics --to-latest --to-earliest", "can't be used together")
	m.fails(reset+" --all-topics --to-latest --dry-run", "can't be used together")
	m.fails(reset+" --all-topics --to-datetime 01/02/2027", "could be January 2")
	m.fails(reset+" --all-topics --to-latest --cluster prod", "no cluster named prod")
	m.fails("reset --group biling --all-topics --to-latest", "no group named biling")
	w.expectCommits(group, topic, "0:50 1:60")

	m.run(strings.Fields(reset + " --all-topics --to-earliest")...)
	undo := strings.Join(m.suggested(), " ")
	w.Commit(group, topic, 3)
	m.fails(undo, "1 partition that had moved since")
	w.expectCommits(group, topic, "0:3 1:60")
	m.run(strings.Fields(undo + " --include-moved")...)
	w.expectCommits(group, topic, "0:50 1:60")
}

func TestResetWaitsForTheGroupToStop(t *testing.T) {
	w := fakeWorld(t)
	topic, m := w.Topic(1, 100), w.terminal()
	group := w.Group(topic, 50)
	member := w.Member(group, topic)
	move := "reset --all-topics --to-earliest --execute --json --group " + group
	m.fails(move, "the group is running", "--when-stopped")
	m.fails(move+" --when-stopped --expires 300ms", "expired")
	queued := decode[api.Plan](t, m.run(strings.Fields(move+" --when-stopped --no-wait")...))
	Equal(t, "the state", queued.State, reset.Queued)
	m.run(m.suggested()...)

	go func() {
		defer member.Close()
		for t.Context().Err() == nil {
			if plans, _ := w.svc.Plans().List(t.Context(), store.PlanFilter{Limit: 1}); len(plans) > 0 &&
				plans[0].State == reset.Queued {
				return
			}
		}
	}()
	Equal(t, "the state", decode[api.Plan](t, m.run(strings.Fields(move+" --when-stopped")...)).State, reset.Applied)
	w.expectCommits(group, topic, "0:0")
}

func TestAwkwardNamesWorkInEveryCommandAndFile(t *testing.T) {
	w := fakeWorld(t)
	topic, m := w.Topic(1, 100), w.terminal()
	for _, name := range []string{"dc-1/tx", "a@b", "a&b", "50%", "..", "<b>x</b>", "=1+1", `a, "b"`, "red\x1b[31m"} {
		w.Commit(name, topic, 50)
		w.viewed(name, (*overview.Group).Complete)
		Equal(t, "the name", decode[api.Group](t, m.run("groups", "describe", name, "--json")).Name, name)
		id := human.ID(decode[api.Snapshot](t, m.run("snapshots", "take", "--group", name, "--json")).ID)
		for _, file := range []string{m.run("snapshots", "export", id), m.run(
			"snapshots", "export", id, "--format", "csv",
		), m.get("/lag.csv?group=" + url.QueryEscape(name))} {
			m.run("reset", "--group", name, "--all-topics", "--to-latest", "--execute")
			m.stdin = file
			m.run("reset", "--group", name, "--from-file", "-", "--execute")
			w.expectCommits(name, topic, "0:50")
		}
	}
	Contains(t, m.run("groups", "list"), `red\x1b[31m`)
	Contains(t, m.run("audit", "--csv", "--group", "=1+1"), ",'=1+1,"+topic+",0,100,50,verified,")
}

func TestSnapshotFilesByCommandAndByUpload(t *testing.T) {
	w := fakeWorld(t)
	topics, m := []string{w.Topic(3, 10), w.Topic(3, 10)}, w.terminal()
	group := w.Group(topics[0], 1, 2, 3)
	w.Commit(group, topics[1], 4, 5, 6)
	lag := m.get("/lag.csv?group=" + group)
	Equal(t, "lines", strings.Count(lag, "\n"), 7)
	Contains(t, lag, fmt.Sprintf("%s,%s,2,6,0,10,4,0,", group, topics[1]))

	path := filepath.Join(t.TempDir(), "offsets.csv")
	Check(t, os.WriteFile(path, []byte(topics[0]+",0,9\n"+topics[0]+",0,8\n"), 0o600))
	m.fails("snapshots import --group "+group+" "+path, "Line 2")
	Contains(t, m.upload("orders,0,7\n", "", http.StatusUnprocessableEntity), "Line 1: The row names no group")
	Equal(t, "snapshots", m.run("snapshots", "list", "--json"), "[]\n")

	Contains(t, m.upload(topics[0]+";0;9\r\n", "typo", http.StatusOK), "offsets.csv", "1 offset of 1 group")
	m.fails("snapshots restore 1 --execute", "--create-group")
	m.run("snapshots", "restore", "1", "--as", group, "--execute")
	w.expectCommits(group, topics[0], "0:9 1:2 2:3")
	Contains(t, squeezed(m.run("snapshots", "show", "1")), "typo "+topics[0]+" 0 9")
	m.run("snapshots", "delete", "1")
	m.fails("snapshots show 1", "no snapshot 1")
}

func (s *site) upload(content, group string, status int) string {
	s.t.Helper()
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	file, err := form.CreateFormFile("file", "offsets.csv")
	Check(s.t, err)
	_, err = file.Write([]byte(content))
	Check(s.t, errors.Join(err, form.WriteField("group", group), form.Close()))
	return s.do(http.MethodPost, "/snapshots/import", form.FormDataContentType(), &body, status)
}

func TestTheProgramAsAScriptUsesIt(t *testing.T) {
	t.Parallel()
	c := Fake(t)
	group := c.Group(c.Topic(1, 10), 4)
	const token = "a token of twenty characters"
	serve := Tidemark(t, "serve", "--brokers", c.Brokers[0], "--database-url", Database(t))
	serve.Env = append(os.Environ(), "TIDEMARK_ADMIN_TOKEN="+token)
	p := launch(t, serve)
	run := func(variable string, args ...string) (string, bool) {
		cmd := Tidemark(t, args...)
		cmd.Env = append(os.Environ(), "TIDEMARK_URL="+p.base, variable)
		out, err := cmd.Output()
		return string(out), err == nil
	}
	out, ok := run("TIDEMARK_TOKEN="+token, "groups", "list", "--json")
	Equal(t, "success", ok, true)
	Contains(t, out, `"name":"`+group, `"lag":6`, `"committed":4,"log_start":0,"log_end":10,"lag":6,"lost":0`)
	out, ok = run("TIDEMARK_TOKEN=wrong", "groups", "list")
	Equal(t, "success or output without the token", ok || out != "", false)
	out, _ = run("COMP_LINE=tidemark reset --to-e")
	Equal(t, "the completion", out, "--to-earliest\n")
	out, _ = run("A=b", "reset", "--help")
	Contains(t, out, "Examples:", "--by-duration")
	out, _ = run("A=b", "--version")
	Contains(t, out, "tidemark ")
}
