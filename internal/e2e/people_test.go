package e2e

import (
	"net/http"
	"strings"
	"testing"

	"tidemark/internal/api"
	. "tidemark/internal/testenv"
)

func TestCommandAndAPIWarnOfDoubtfulGrants(t *testing.T) {
	_, admin := twoTeams(t)
	admin.run(strings.Fields("accounts add analyst --role reader --groups billing-*,biling-*")...)
	Contains(t, admin.said, "can read those of all topics", "No group matches biling-* at present")
	admin.run(strings.Fields("accounts add careful --role reader --groups billing-* --topics orders")...)
	Equal(t, "the warnings", admin.said, "")
	changed := decode[api.Account](t, admin.call("POST /accounts/2", `{"grants":[{"role":"viewer","clusters":["prod"]}]}`, http.StatusOK))
	Equal(t, "the warnings", strings.Join(changed.Warnings, " "), "No cluster matches prod. There are: default.")
}

func TestPeopleFormWarnsUntilTheGrantsAreMended(t *testing.T) {
	_, admin := twoTeams(t)
	created := admin.post("/people", http.StatusOK, "name", "analyst", "role.0", "reader", "groups.0", "billing-*")
	Contains(t, created, "Send this link", "can read those of all topics")
	b := signedIn(t, admin.site)
	b.Open(admin.base + "/people/2")
	b.Type("topics.0", "orders, <payrol>")
	b.Press("Save")
	Contains(t, b.Text(), "A pattern of topics")
	b.Type("topics.0", "orders, !payrol")
	b.Press("Save")
	Contains(t, b.Text(), "Saved. But", "No topic matches the exclusion !payrol")
	lacks(t, b.Text(), "those of all topics")
	b.Shoot("person-warned")
	b.Type("topics.0", "!payroll")
	b.Press("Save")
	Contains(t, b.Text(), "reader of groups billing-* on topics !payroll")
	lacks(t, admin.get("/people/2"), "may not be what was meant")
}
