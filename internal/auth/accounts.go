package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"tidemark/internal/usererr"
	"tidemark/offsets/access"
	"tidemark/offsets/audit"
	"tidemark/store"
)

const linkLife = 24 * time.Hour

func linkWith(secret string) *store.Link {
	return &store.Link{SecretHash: Digest(secret), Life: linkLife}
}

// mayHaveLink keeps password links from a token that expires, since whoever holds one can sign in and make a token that does not.
func mayHaveLink(actor access.Actor) error {
	if actor.Expiring() {
		return usererr.Forbidden.Errorf(
			"A token that expires cannot get a password link, which would outlast it. Use the People page, or a token with no expiry.")
	}
	return nil
}

const maxNameLength = 100

var accountName = regexp.MustCompile(`^[\p{L}\p{N}][\p{L}\p{M}\p{N} ._@+'-]*$`)

func checkName(name string) error {
	if utf8.RuneCountInString(name) > maxNameLength || !accountName.MatchString(name) || strings.EqualFold(name, access.System) {
		return usererr.InField("name", usererr.Invalid.Errorf(
			"A name has up to 100 letters, digits, spaces and the signs . _ @ + ' -, starts with a letter or digit, and is not %q.",
			access.System))
	}
	return nil
}

// NeedsSetup reports whether the first admin has yet to be created.
func (s *Service) NeedsSetup(ctx context.Context) (bool, error) {
	exists, err := s.store.HasAccounts(ctx)
	return !exists, err
}

// NewSetupSecret returns the secret for a link that creates the first admin.
func (s *Service) NewSetupSecret(ctx context.Context) (string, error) {
	secret := rand.Text()
	return secret, s.store.AddSetupLink(ctx, *linkWith(secret))
}

// SetUp creates the first admin, and returns the secret of their sign-in.
func (s *Service) SetUp(ctx context.Context, linkSecret, name, password string) (secret string, err error) {
	account := &access.Account{Name: strings.TrimSpace(name), Grants: access.Everything()}
	if err := checkName(account.Name); err != nil {
		return "", err
	}
	if account.PasswordHash, err = hashPassword(password); err != nil {
		return "", err
	}
	entry := &audit.Entry{Actor: account.Name, Action: "account.created", Subject: account.Name, Detail: "The first admin."}
	if err := s.store.CreateFirstAccount(ctx, Digest(linkSecret), account, entry); err != nil {
		return "", err
	}
	return s.startSignIn(ctx, account, byNewPassword)
}

// Invited returns the name of the account whose password a link sets.
func (s *Service) Invited(ctx context.Context, linkSecret string) (string, error) {
	account, err := s.store.LinkedAccount(ctx, Digest(linkSecret))
	if err != nil {
		return "", err
	}
	return account.Name, nil
}

// Accept sets the password that a link is for, and returns the secret of a new sign-in.
func (s *Service) Accept(ctx context.Context, linkSecret, password string) (string, error) {
	account, err := s.store.LinkedAccount(ctx, Digest(linkSecret))
	if err != nil {
		return "", err
	}
	return s.setPassword(ctx, account, password)
}

// Accounts lists the accounts, for an admin.
func (s *Service) Accounts(ctx context.Context, actor access.Actor) ([]*access.Account, error) {
	if err := actor.NeedAdmin(); err != nil {
		return nil, err
	}
	return s.store.Accounts(ctx)
}

// Account returns one account, to an admin.
func (s *Service) Account(ctx context.Context, actor access.Actor, id int64) (*access.Account, error) {
	if err := actor.NeedAdmin(); err != nil {
		return nil, err
	}
	return s.store.Account(ctx, id)
}

// OwnAccount returns the actor's account.
func (s *Service) OwnAccount(ctx context.Context, actor access.Actor) (*access.Account, error) {
	return s.store.Account(ctx, actor.AccountID)
}

func checkGrants(grants access.Grants) error {
	if len(grants) > 50 {
		return usererr.InField("grants", usererr.Invalid.Errorf("An account has up to 50 grants."))
	}
	for _, grant := range grants {
		if err := grant.Check(); err != nil {
			return usererr.InField("grants", err)
		}
	}
	return nil
}

// Invite creates an account, with a link that sets its password. Given the same secret again, it returns the account that it made.
func (s *Service) Invite(
	ctx context.Context, actor access.Actor, name string, grants access.Grants, linkSecret string,
) (*access.Account, error) {
	account := &access.Account{Name: strings.TrimSpace(name), Grants: grants}
	if err := cmp.Or(actor.NeedAdmin(), mayHaveLink(actor), checkName(account.Name), checkGrants(grants)); err != nil {
		return nil, err
	}
	err := s.store.SaveAccount(ctx, account, linkWith(linkSecret), accountEntry(actor.Name, "created", account))
	if errors.Is(err, store.ErrMadeAlready) {
		return s.store.AccountNamed(ctx, account.Name)
	}
	return account, err
}

func accountEntry(actor, what string, account *access.Account) *audit.Entry {
	detail := strings.TrimSpace("Its grants: " + account.Grants.String() + ". " + account.GrantsCaveat)
	return &audit.Entry{Actor: actor, Action: "account." + what, Subject: account.Name, Detail: detail}
}

// Change is what to change of an account.
type Change struct {
	Grants     *access.Grants
	Disabled   *bool
	LinkSecret string // if set, a link with this secret is made, which sets its password
}

// ChangeAccount changes an account, and returns it.
func (s *Service) ChangeAccount(ctx context.Context, actor access.Actor, id int64, change Change) (account *access.Account, err error) {
	if account, err = s.Account(ctx, actor, id); err != nil {
		return nil, err
	}
	what := "changed"
	if change.Grants != nil {
		account.Grants = *change.Grants
	}
	if change.Disabled != nil && *change.Disabled != account.Disabled {
		account.Disabled, what = *change.Disabled, map[bool]string{true: "disabled", false: "enabled"}[*change.Disabled]
	}
	var link *store.Link
	if change.LinkSecret != "" {
		if err := mayHaveLink(actor); err != nil {
			return nil, err
		}
		link, what = linkWith(change.LinkSecret), "password-link-made"
	}
	switch {
	case id == actor.AccountID && (account.Disabled || !account.Grants.IsAdmin()):
		return nil, usererr.Conflict.Errorf("You cannot take the admin role from yourself. Another admin can.")
	case account.Subject != "" && (change.Grants != nil || link != nil):
		return nil, usererr.Conflict.Errorf("%s signs in through the identity provider, whose claims give its grants.", account.Name)
	case account.Disabled && link != nil:
		return nil, usererr.Conflict.Errorf("%s is disabled. Enable it first.", account.Name)
	}
	if err := checkGrants(account.Grants); err != nil {
		return nil, err
	}
	return account, s.store.SaveAccount(ctx, account, link, accountEntry(actor.Name, what, account))
}

// Recover makes an account an enabled admin, creating it if need be, and returns the secret of a link that sets its password.
// It is for whoever can reach the database, and so asks for no actor.
func (s *Service) Recover(ctx context.Context, name string) (string, error) {
	account, err := s.store.AccountNamed(ctx, name)
	if usererr.SignedOut.Is(err) {
		account, err = &access.Account{Name: name}, checkName(name)
	}
	if err != nil {
		return "", err
	}
	if account.Subject != "" {
		return "", usererr.Conflict.Errorf("%s signs in through the identity provider. Give another name.", account.Name)
	}
	account.Grants, account.Disabled = access.Everything(), false
	secret := rand.Text()
	return secret, s.store.SaveAccount(ctx, account, linkWith(secret), accountEntry(access.System+" (shell)", "recovered", account))
}
