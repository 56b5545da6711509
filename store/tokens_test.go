package store_test

import (
	"testing"

	. "tidemark/internal/testenv"
)

func TestAnUpgradeKeepsTokensAndWidensNoGrant(t *testing.T) {
	t.Parallel()
	url := DatabaseAt(t, 9)
	Check(t, SQL(url, `
		INSERT INTO accounts (name, grants) VALUES ('oncall', '[
			{"role": "admin", "clusters": ["!live"]},
			{"role": "operator", "groups": ["!a", "!b*"], "topics": ["t"]},
			{"role": "viewer", "groups": ["billing-*", "!billing-test"]}]');
		INSERT INTO tokens (account_id, name, secret_hash) VALUES (1, 'runbook', 'hash')`))
	account, token, err := Store(t, url).UseToken(t.Context(), []byte("hash"))
	Check(t, err)
	Equal(t, "the grants", account.Grants.String(),
		`admin on clusters \!live; operator of groups \!a, \!b* on topics t; viewer of groups billing-*, !billing-test`)
	Equal(t, "the token is as it was", token.Name == "runbook" && token.Limit.None() && token.ExpiresAt == nil, true)
}
