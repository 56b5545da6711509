// Package auth knows who is asking: accounts, passwords, single sign-on, sign-ins and tokens.
package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"golang.org/x/crypto/bcrypt"

	"tidemark/internal/parse"
	"tidemark/internal/usererr"
	"tidemark/offsets/access"
	"tidemark/offsets/audit"
	"tidemark/store"
)

// SignInLife is how long a sign-in lasts.
const SignInLife = 7 * 24 * time.Hour

const passwordCost = 11

// Service signs people in.
type Service struct {
	AdminToken string // if set, an API token that needs no account
	OIDC       *OIDC  // nil without single sign-on

	store *store.Store
	decoy func() []byte // a hash to check when there is no such account, so that timing does not tell
}

// New returns a service over a store.
func New(s *store.Store) *Service {
	return &Service{store: s, decoy: sync.OnceValue(func() []byte {
		hash, _ := bcrypt.GenerateFromPassword([]byte(rand.Text()), passwordCost)
		return hash
	})}
}

// Digest is what the database keeps of a secret. Secrets are random, so a fast hash is enough.
func Digest(secret string) []byte {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}

func hashPassword(password string) ([]byte, error) {
	if utf8.RuneCountInString(password) < 10 || len(password) > 72 {
		return nil, usererr.InField("password", usererr.Invalid.Errorf("A password needs at least 10 characters, and at most 72 bytes."))
	}
	return bcrypt.GenerateFromPassword([]byte(password), passwordCost)
}

// SignIn checks a password, and returns the secret of a new sign-in. A failure is audited too.
func (s *Service) SignIn(ctx context.Context, name, password string) (string, error) {
	account, err := s.findAccount(ctx, name)
	if err != nil {
		return "", err
	}
	if cause := s.checkPassword(account, password); cause != "" {
		return "", cmp.Or(s.recordFailure(ctx, account, byPassword, cause), usererr.Invalid.Errorf("The name or the password is wrong."))
	}
	return s.startSignIn(ctx, account, byPassword)
}

// findAccount returns the account with a name that anybody may have typed, or nil.
func (s *Service) findAccount(ctx context.Context, name string) (*access.Account, error) {
	name = strings.TrimSpace(name)
	if storable := parse.CheckText("name", name, maxNameLength) == nil; !storable {
		return nil, nil
	}
	account, err := s.store.AccountNamed(ctx, name)
	if usererr.SignedOut.Is(err) {
		return nil, nil
	}
	return account, err
}

// checkPassword returns the cause, for the audit log alone, if a password does not open an account. Each outcome takes equally long.
func (s *Service) checkPassword(account *access.Account, password string) (cause string) {
	switch {
	case account == nil:
		cause = "No account has that name."
	case account.Disabled:
		cause = "The account is disabled."
	case account.PasswordHash == nil:
		cause = "The account has no password."
	case bcrypt.CompareHashAndPassword(account.PasswordHash, []byte(password)) != nil:
		return "The password is wrong."
	default:
		return ""
	}
	_ = bcrypt.CompareHashAndPassword(s.decoy(), []byte(password))
	return cause
}

// SignedIn returns who a sign-in belongs to.
func (s *Service) SignedIn(ctx context.Context, secret string) (access.Actor, error) {
	account, err := s.store.AccountSignedIn(ctx, Digest(secret))
	if err != nil {
		return access.Actor{}, err
	}
	return access.Actor{Name: account.Name, AccountID: account.ID, Grants: account.Grants}, nil
}

// SignOut ends a sign-in.
func (s *Service) SignOut(ctx context.Context, secret string) error {
	return s.store.EndSignIn(ctx, Digest(secret))
}

// ChangePassword ends all of the actor's sign-ins, and returns the secret of a new one.
func (s *Service) ChangePassword(ctx context.Context, actor access.Actor, current, next string) (string, error) {
	account, err := s.OwnAccount(ctx, actor)
	if err != nil {
		return "", err
	}
	if account.Subject != "" {
		return "", usererr.Conflict.Errorf("You sign in through the identity provider, and have no password in Tidemark.")
	}
	if s.checkPassword(account, current) != "" {
		return "", usererr.InField("current", usererr.Invalid.Errorf("The current password is wrong."))
	}
	return s.setPassword(ctx, account, next)
}

func (s *Service) setPassword(ctx context.Context, account *access.Account, password string) (secret string, err error) {
	if account.PasswordHash, err = hashPassword(password); err != nil {
		return "", err
	}
	entry := &audit.Entry{Actor: account.Name, Action: "account.password-changed", Subject: account.Name}
	if err := s.store.SetPassword(ctx, account, entry); err != nil {
		return "", err
	}
	return s.startSignIn(ctx, account, byNewPassword)
}
