package access

import "tidemark/internal/usererr"

// System is the name under which Tidemark's own doings are audited. No account may take it.
const System = "tidemark"

// Actor is whoever asks for an operation.
type Actor struct {
	Name      string // as the audit log gives it
	AccountID int64  // 0 for the demo and the admin token
	Grants    Grants
}

// NeedAdmin refuses anyone but an admin without limits.
func (a Actor) NeedAdmin() error {
	if !a.Grants.IsAdmin() {
		return usererr.Forbidden.Errorf("This needs the admin role, on all clusters.")
	}
	return nil
}
