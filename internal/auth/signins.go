package auth

import (
	"context"
	"crypto/rand"
	"time"

	"tidemark/offsets/access"
	"tidemark/offsets/audit"
)

// method is how somebody signs in, in the audit log's words.
type method string

const (
	byPassword    method = "With a password."
	byNewPassword method = "By setting a password."
	byProvider    method = "With single sign-on."
)

const recordTimeout = 10 * time.Second

// startSignIn stores a sign-in with its audit entry, and returns its secret.
func (s *Service) startSignIn(ctx context.Context, account *access.Account, how method) (string, error) {
	life := SignInLife
	if how == byProvider {
		life = outsideSignInLife
	}
	secret := rand.Text()
	entry := &audit.Entry{Actor: account.Name, Action: "sign-in.succeeded", Subject: account.Name, Detail: string(how)}
	return secret, s.store.AddSignIn(ctx, Digest(secret), account.ID, life, entry)
}

// recordFailure audits a failed sign-in, even if its client has hung up. The account is nil if there is no such one.
// Anybody can cause this, so the entry holds nothing that was sent: what was typed as a name may well be a password.
func (s *Service) recordFailure(ctx context.Context, account *access.Account, how method, cause string) error {
	entry := &audit.Entry{
		Actor: audit.AnonymousActor, Action: "sign-in.failed", Subject: "(unknown account)", Detail: string(how) + " " + cause,
	}
	if account != nil {
		entry.Subject = account.Name
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordTimeout)
	defer cancel()
	return s.store.AuditFailedSignIn(ctx, entry)
}
