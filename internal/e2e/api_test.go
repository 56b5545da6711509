package e2e

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"tidemark/internal/api"
	. "tidemark/internal/testenv"
	"tidemark/offsets/reset"
)

// call sends a request like "POST /plans" with the terminal's token.
func (m *terminal) call(request, body string, status int) string {
	m.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	m.header.Set("Authorization", "Bearer "+m.token)
	return m.do(method, api.Prefix+path, "application/json", strings.NewReader(body), status)
}

func TestAPIErrorsHaveOneShapeAndNameTheField(t *testing.T) {
	w := fakeWorld(t)
	m := w.terminal()
	scope := fmt.Sprintf(`"groups":[%q],"all_topics":true`, w.Group(w.Topic(1, 10), 4))
	for _, c := range []struct {
		request, body string
		status        int
		field         string
	}{
		{"POST /plans", `{` + scope + `}`, 422, "strategy"},
		{"POST /plans", `{"strategy":"offset",` + scope + `}`, 422, "offset"},
		{"POST /plans", `{"strategy":"offset","offset":"x",` + scope + `}`, 422, "offset"},
		{"POST /plans", `{"strategy":"time","time":"soon",` + scope + `}`, 422, "time"},
		{"POST /plans", `{"strategy":"latest","topic":"x",` + scope + `}`, 422, "topic"},
		{"POST /plans", `{"strategy":"offsets","offsets":[{"group":"g","topic":"t","partition":0}]}`, 422, "offsets[0].offset"},
		{"POST /plans", `{"strategy":"latest","groups":["nobody"],"all_topics":true}`, 404, "groups"},
		{"POST /plans", `{`, 400, "body"},
		{"POST /plans/from-file?groups=g", `t,0,1`, 422, "groups"},
		{"POST /snapshots/import", `t,0,1`, 422, "file"},
		{"GET /plans?limit=0", "", 422, "limit"},
		{"GET /audit?since=soon", "", 422, "since"},
		{"GET /plans/99", "", 404, ""},
		{"GET /nothing", "", 404, ""},
	} {
		refusal := decode[api.Error](t, m.call(c.request, c.body, c.status))
		if refusal.Status != c.status || refusal.Message == "" || *cmp.Or(refusal.Field, new("")) != c.field {
			t.Errorf("%s %s: got %+v in field %v", c.request, c.body, refusal, *cmp.Or(refusal.Field, new("")))
		}
	}
}

func TestAPIDoesWhatThePagesDo(t *testing.T) {
	w := fakeWorld(t)
	topic, m := w.Topic(3, 10), w.terminal()
	group := w.Group(topic, 4, 5, 6)
	edit := fmt.Sprintf(`"edits":[{"group":%q,"topic":%q,"partition":1,"chosen":true,"offset":2}]`, group, topic)
	m.call("POST /snapshots", `{}`, http.StatusOK)
	m.call("POST /snapshots/1/edit", `{`+edit+`}`, http.StatusOK)
	Contains(t, m.call("GET /snapshots/1/compare?with=2", "", http.StatusOK), `"snapshot":5,"other":2`, `"same":2`)
	page := decode[api.List[api.Snapshot]](t, m.call("GET /snapshots?limit=1", "", http.StatusOK))
	Equal(t, "the first page", [2]int64{page.Items[0].ID, *page.NextBefore}, [2]int64{2, 2})
	Contains(t, m.call("GET /snapshots?limit=1&before=2", "", http.StatusOK), `"id":1,`, `"next_before":null`)

	m.call("POST /plans", fmt.Sprintf(`{"strategy":"earliest","groups":[%q],"all_topics":true}`, group), http.StatusOK)
	plan := decode[api.Plan](t, m.call("POST /plans/1/revise?skip=1&limit=1&first_records=true", `{`+edit+`}`, http.StatusOK))
	Equal(t, "the page of rows", fmt.Sprint(len(plan.Moves), plan.Total, " ", plan.Moves[0].FirstRecord.Preview), "1 3 "+Value(1, 2))
	m.call("POST /plans/1/apply", `{"revision":1}`, http.StatusConflict)
	Equal(t, "the state", decode[api.Plan](t, m.call("POST /plans/1/apply", "", http.StatusOK)).State, reset.Applied)
	w.expectCommits(group, topic, "0:0 1:2 2:0")
	Contains(t, m.call("GET /records?offset=9&topic="+topic, "", http.StatusOK), `"key":null,"value":"`+Value(0, 9), `"later":false`)
	Contains(t, visit(t, m.base).get(api.Prefix+"/openapi.json"), `"openapi":"3.1`, `"/plans/{id}/apply"`)
}

func TestTokenIsStoredHashedAndCanBeRevoked(t *testing.T) {
	w := fakeWorld(t)
	m := w.terminal()
	m.run("audit")
	Check(t, SQL(w.database, `DO $$ BEGIN ASSERT (SELECT secret_hash FROM tokens) = sha256('`+m.token+`'); END $$`))
	Equal(t, "the secret is shown again", strings.Contains(m.get("/account")+m.get("/audit"), m.token), false)
	m.post("/account/tokens", http.StatusConflict, "token", "Runbook")
	m.post("/account/tokens", http.StatusOK, "revoke", "1")
	m.fails("audit", "revoked")
	Contains(t, m.get("/audit"), "token created", "token revoked")
}
