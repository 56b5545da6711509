package access

// Account is someone who can sign in.
type Account struct {
	ID           int64
	Name         string
	PasswordHash []byte // nil until one is set, and with single sign-on
	Grants       Grants
	Disabled     bool
	Subject      string // at the identity provider; empty for an account of our own
	GrantsCaveat string // what the identity provider left out at the last sign-in, which might have given more grants
}
