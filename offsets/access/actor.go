package access

import "tidemark/internal/usererr"

// System is the name under which Tidemark's own doings are audited. No account may take it.
const System = "tidemark"

// Actor is whoever asks for an operation.
type Actor struct {
	Name      string // as the audit log gives it
	AccountID int64  // 0 for the demo and the admin token
	Grants    Grants // within the token's limit
	Token     Token  // zero for a sign-in, the demo and the admin token
}

// Limited reports whether the actor is a token with limits. What such an actor leaves behind must not run on its account's grants,
// and what the account owns is not the actor's.
func (a Actor) Limited() bool { return !a.Token.Limit.None() }

// Expiring reports whether the actor is a token with an expiry. Such an actor must not be given a secret that outlasts it.
func (a Actor) Expiring() bool { return a.Token.ExpiresAt != nil }

// NeedAdmin refuses anyone but an admin without limits.
func (a Actor) NeedAdmin() error {
	if !a.Grants.IsAdmin() {
		return usererr.Forbidden.Errorf("This needs the admin role, on all clusters.")
	}
	return nil
}
