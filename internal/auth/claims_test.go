package auth

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"tidemark/offsets/access"
)

func TestGrantsRestOnWhatTheProviderVouchesFor(t *testing.T) {
	o := &OIDC{
		GroupsClaim:  "realm.roles",
		Grants:       map[string]access.Grants{"platform": {{Role: access.Admin}}},
		EmailGrants:  map[string]access.Grants{"kafka@example.com": {{Role: access.Operator}}, "k@gmail.com": {{Role: access.Reader}}},
		DomainGrants: map[string]access.Grants{"example.com": {{Role: access.Viewer}}},
	}
	const none, verified, google = `"realm.roles": [], `, `"email_verified": true, `, `"iss": "https://accounts.google.com", `
	const unverified = "no email address"
	for _, c := range []struct{ token, userInfo, grants, caveat string }{
		{none + verified + `"email": "Kafka@Example.COM"`, "", "operator; viewer", ""},
		{none + `"email_verified": "true", "email": "a@example.com"`, "", "viewer", ""},
		{none + `"xms_edov": true, "email": "a@example.com"`, "", "viewer", ""},
		{none + `"email": "kafka@example.com"`, "", "no access", unverified},
		{none + `"email_verified": "false", "email": "a@example.com"`, verified + `"email": "a@example.com"`, "no access", unverified},
		{none + `"email": "kafka@example.com"`, verified + `"email": "other@example.net"`, "no access", ""},
		{none + `"email": "kafka@example.com"`, `"email_verified": true`, "no access", unverified},
		{none + verified + `"email": "\u212Aafka@example.com"`, "", "viewer", ""},
		{none + verified + `"email": "a@sub.example.com"`, "", "no access", ""},
		{none + verified + `"email": "a@notexample.com"`, "", "no access", ""},
		{none + verified + `"email": "a@example.com@example.net"`, "", "no access", ""},
		{none + verified + `"email": "example.com"`, "", "no access", ""},
		{none + verified + google + `"email": "kafka@example.com"`, "", "no access", unverified},
		{none + verified + google + `"email": "a@example.com", "hd": "example.com"`, "", "viewer", ""},
		{none + verified + google + `"email": "k@gmail.com"`, "", "reader", ""},
		{`"realm": {"roles": "platform"}`, "", "admin", unverified},
		{`"realm": {"roles": null}`, `"realm": {"roles": ["platform"]}`, "admin", unverified},
		{none + `"sub": "1"`, `"realm.roles": ["platform"]`, "no access", unverified},
		{verified + `"email": "a@example.com"`, "", "viewer", `no "realm.roles" claim`},
		{`"_claim_names": {"groups": "src1"}`, "", "no access", "more than 200"},
		{`"hasgroups": true`, "", "no access", "more than 200"},
	} {
		grants, caveat := o.grantsFor(claims{gjson.Parse("{" + c.token + "}"), gjson.Parse("{" + c.userInfo + "}")})
		if grants.String() != c.grants || !strings.Contains(caveat, c.caveat) || (caveat == "") != (c.caveat == "") {
			t.Errorf("%s, then %s: got %s, with the caveat %q", c.token, c.userInfo, grants, caveat)
		}
	}
}
