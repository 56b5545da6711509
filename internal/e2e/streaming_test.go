package e2e

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"tidemark/internal/api"
	. "tidemark/internal/testenv"
	"tidemark/internal/usererr"
	"tidemark/offsets/access"
	"tidemark/offsets/reset"
	"tidemark/offsets/snapshot"
	"tidemark/store"
)

// unevenOffsets is a file of several batches, in order: many runs of one row, a few long ones, and short ones again.
func unevenOffsets(topic string) (csv string, rows int) {
	var text strings.Builder
	for g := range 3000 {
		size := 1
		if g/5 == 300 {
			size = 3500
		}
		for p := range size {
			_, _ = fmt.Fprintf(&text, "group-%04d,%s,%d,%d\n", g, topic, p, (g+p)%2)
		}
		rows += size
	}
	return text.String(), rows
}

func TestLongAnswersComeWholeAndInOrder(t *testing.T) {
	w := fakeWorld(t)
	m := w.terminal()
	csv, rows := unevenOffsets("orders")
	m.run("snapshots", "import", fileOf(t, "all.csv", csv))
	Equal(t, "the export", m.run("snapshots", "export", "1", "--format", "csv") == csv, true)
	m.run("snapshots", "import", fileOf(t, "all.json", m.run("snapshots", "export", "1")))
	table := m.run("snapshots", "show", "2")
	Equal(t, "the table", squeezed(table) == squeezed("GROUP TOPIC PARTITION OFFSET "+strings.ReplaceAll(csv, ",", " ")), true)
	Contains(t, table, "GROUP       TOPIC   PARTITION  OFFSET\ngroup-0000  orders  0          0\n")

	all := decode[api.Snapshot](t, m.run("snapshots", "show", "2", "--json")).Offsets
	Equal(t, "rows", len(all), rows)
	for _, page := range [][2]int{{0, 1}, {1499, 3}, {1600, 9000}, {rows - 1, 5}, {rows, 5}, {19_000, 0}} {
		got := decode[api.Snapshot](t, m.call(fmt.Sprintf("GET /snapshots/2?skip=%d&limit=%d", page[0], page[1]), "", http.StatusOK))
		want := all[page[0]:]
		if page[1] > 0 {
			want = want[:min(page[1], len(want))]
		}
		Equal(t, fmt.Sprint("the page ", page), slices.Equal(got.Offsets, want) && got.Total == rows && got.Offsets != nil, true)
	}
	limited := m.invite("limited", access.Grant{Role: access.Operator, Groups: access.Patterns{"group-0000", "group-2999"}})
	Equal(t, "a part", limited.run("snapshots", "export", "1", "--format", "csv"), "group-0000,orders,0,0\ngroup-2999,orders,0,1\n")
	m.fails("snapshots export 1 --group nobody", "a group named nobody")
}

// longPlan previews a move of several batches of rows.
func (w *world) longPlan(m *terminal) (csv string, rows int) {
	topic := w.Topic(100, 0)
	var text strings.Builder
	for rows = 0; rows < 9000; rows++ {
		_, _ = fmt.Fprintf(&text, "group-%02d,%s,%d,0\n", rows/100, topic, rows%100)
	}
	Equal(w.t, "the preview's lines", strings.Count(
		m.run("reset", "--all-groups", "--create-group", "--from-file", fileOf(w.t, "all.csv", text.String())), "\n",
	), rows+1)
	return text.String(), rows
}

func TestALongPlanIsShownWholeOrNotAtAll(t *testing.T) {
	w := fakeWorld(t)
	m := w.terminal()
	csv, rows := w.longPlan(m)
	Equal(t, "rows in JSON", len(decode[api.Plan](t, m.run("plans", "show", "1", "--json")).Moves), rows)
	Equal(t, "the export", m.get("/plans/1/export") == csv, true)

	_, moves, _, err := w.svc.Plans().StreamMoves(t.Context(), 1, store.RowFilter{})
	Check(t, err)
	m.run("plans", "cancel", "1")
	Equal(t, "a stream of the revision before fails", errors.Is(moves(func(*reset.Move) error { return nil }), store.ErrPlanChanged), true)
}

func TestStalledReadersHoldNoConnectionAndNoticeADeletion(t *testing.T) {
	w := fakeWorld(t)
	m := w.terminal()
	csv, _ := unevenOffsets("orders")
	m.run("snapshots", "import", fileOf(t, "all.csv", csv))
	// Each reader stops in its second batch, and starts the next reader from there. The last one deletes the snapshot.
	var stall func(readers int)
	stall = func(readers int) {
		if readers == 0 {
			m.run("snapshots", "delete", "1")
			return
		}
		_, rows, _, err := w.svc.Snapshots().StreamOffsets(t.Context(), 1, store.RowFilter{})
		Check(t, err)
		expectError(t, rows(func(s *snapshot.Saved) error {
			if s.Group == "group-1503" && s.ID == 0 {
				stall(readers - 1)
			}
			return nil
		}), usererr.Conflict, "deleted")
	}
	stall(20) // more than there are connections
}

func TestACommandPrintsNothingOfAnAnswerThatIsCutOff(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("limit") != "0" && !strings.HasSuffix(r.URL.Path, "export") {
			_, _ = io.WriteString(w, `{"id":1,"total":5000}`)
			return
		}
		key := map[string]string{"/groups": "items", "/plans/1": "moves"}[strings.TrimPrefix(r.URL.Path, api.Prefix)]
		if key == "" {
			key = "offsets"
		}
		_, _ = io.WriteString(w, `{"`+key+`":[`+strings.Repeat(`{"group":"g"},`, 4000))
		panic(http.ErrAbortHandler)
	}))
	defer server.Close()
	m := &terminal{site: visit(t, server.URL), token: "any"}
	for _, line := range []string{"groups list", "plans show 1", "snapshots show 1", "snapshots export 1"} {
		for _, flag := range []string{"", " --json"} {
			out, err := m.try(strings.Fields(line + flag)...)
			Contains(t, fmt.Sprint(err), "cut off")
			Equal(t, "what "+line+flag+" printed", out, "")
		}
	}
}

func TestBodiesAreLimitedOnEveryWayIn(t *testing.T) {
	m := fakeWorld(t).terminal()
	dense := `{"strategy":"offsets","offsets":[{}` + strings.Repeat(",{}", 400_000) + "]}"
	Contains(t, m.call("POST /plans", dense, http.StatusRequestEntityTooLarge), "JSON objects")
	Contains(t, m.call("POST /snapshots/import", "", http.StatusUnprocessableEntity), "holds no offsets")
	Contains(t, visit(t, m.base).post("/signin", http.StatusRequestEntityTooLarge, "name", strings.Repeat("x", 64<<10)), "64 KiB")
	Contains(t, m.upload(strings.Repeat("# a comment\n", 9000)+"g,orders,0,7\n", "", http.StatusOK), "1 offset")
	Contains(t, m.call("GET /openapi.json", "", http.StatusOK),
		`"application/octet-stream"`, `"schema":{"$ref":"#/components/schemas/Plan"}`, `"schema":{"$ref":"#/components/schemas/ListEntry"}`)
}
