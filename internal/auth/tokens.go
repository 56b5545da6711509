package auth

import (
	"context"
	"crypto/subtle"
	"strings"

	"tidemark/internal/parse"
	"tidemark/internal/usererr"
	"tidemark/offsets/access"
	"tidemark/offsets/audit"
)

// TokenPrefix starts the secret of every token, so that scanners can find one that has leaked.
const TokenPrefix = "tm_"

// CreateToken makes an API token that acts for the actor. Its secret is stored only as a hash.
func (s *Service) CreateToken(ctx context.Context, actor access.Actor, name, secret string) error {
	name = strings.TrimSpace(name)
	if name == "" {
		return usererr.InField("token", usererr.Invalid.Errorf("Name the token after what will use it."))
	}
	if err := parse.CheckText("name", name, 100); err != nil {
		return usererr.InField("token", err)
	}
	return s.store.CreateToken(ctx, actor.AccountID, name, Digest(secret), &audit.Entry{
		Actor: actor.Name, Action: "token.created", Subject: name,
	})
}

// Tokens lists the actor's tokens.
func (s *Service) Tokens(ctx context.Context, actor access.Actor) ([]access.Token, error) {
	return s.store.Tokens(ctx, actor.AccountID)
}

// RevokeToken ends one of the actor's tokens.
func (s *Service) RevokeToken(ctx context.Context, actor access.Actor, id int64) error {
	return s.store.RevokeToken(ctx, actor.AccountID, id, &audit.Entry{Actor: actor.Name, Action: "token.revoked"})
}

// Bearer returns who an API token acts for, under a name that says which token it was.
func (s *Service) Bearer(ctx context.Context, secret string) (access.Actor, error) {
	if s.AdminToken != "" && subtle.ConstantTimeCompare(Digest(secret), Digest(s.AdminToken)) == 1 {
		return access.Actor{Name: access.System + " (admin token)", Grants: access.Everything()}, nil
	}
	account, name, err := s.store.UseToken(ctx, Digest(secret))
	return access.Actor{Name: account.Name + " (token " + name + ")", AccountID: account.ID, Grants: account.Grants}, err
}
