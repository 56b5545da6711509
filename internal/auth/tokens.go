package auth

import (
	"cmp"
	"context"
	"crypto/subtle"
	"slices"
	"strings"
	"time"

	"tidemark/internal/human"
	"tidemark/internal/parse"
	"tidemark/internal/usererr"
	"tidemark/offsets/access"
	"tidemark/offsets/audit"
)

// TokenPrefix starts the secret of every token, so that scanners can find one that has leaked.
const TokenPrefix = "tm_"

// NoExpiry is what to type for a token that lasts until it is revoked.
const NoExpiry = "never"

const defaultTokenLife = 90 * 24 * time.Hour

// TokenRequest asks for an API token.
type TokenRequest struct {
	Name    string
	Limit   access.Limit
	Expires string // a length of time, or NoExpiry. Empty is 90 days, or as long as the asking token lasts if that is less.
	Secret  string // which is stored only as a hash
}

// CreateToken makes an API token that acts for the actor's account.
func (s *Service) CreateToken(ctx context.Context, actor access.Actor, r TokenRequest) (*access.Token, error) {
	if actor.Limited() {
		return nil, usererr.Forbidden.Errorf("A token with limits cannot make tokens. Use your account's page.")
	}
	expiresAt, err := tokenExpiry(actor.Token, r.Expires)
	token := &access.Token{Name: strings.TrimSpace(r.Name), Limit: r.Limit, ExpiresAt: expiresAt}
	if err := cmp.Or(
		needAccount(actor), usererr.InField("name", checkTokenName(token.Name)),
		usererr.InField("limits", checkLimit(r.Limit, actor.Grants)), usererr.InField("expires", err),
	); err != nil {
		return nil, err
	}
	expiry := NoExpiry
	if expiresAt != nil {
		expiry = human.Time(*expiresAt)
	}
	return token, s.store.CreateToken(ctx, actor.AccountID, token, Digest(r.Secret), &audit.Entry{
		Actor: actor.Name, Action: "token.created", Subject: token.Name,
		Detail: "Limits: " + r.Limit.String() + ". Expires: " + expiry + ".",
	})
}

func needAccount(actor access.Actor) error {
	if actor.AccountID == 0 {
		return usererr.Conflict.Errorf("Tokens belong to an account, and the server's admin token has none. Use a token of an account.")
	}
	return nil
}

func checkTokenName(name string) error {
	if name == "" {
		return usererr.Invalid.Errorf("Name the token after what will use it.")
	}
	return parse.CheckText("name", name, 100)
}

func checkLimit(limit access.Limit, owners access.Grants) error {
	if err := limit.Grant().Check(); err != nil {
		return err
	}
	if limit.Role != "" && !access.Rights(owners).Somewhere(limit.Role) {
		return usererr.Invalid.Errorf("A token can do no more than its owner, and you do not have the %s role.", limit.Role)
	}
	return nil
}

// tokenExpiry returns when a new token is to expire, or nil for never. It may not outlast the token that makes it.
func tokenExpiry(maker access.Token, expires string) (*time.Time, error) {
	var at *time.Time
	switch expires = strings.TrimSpace(expires); {
	case expires == "":
		at = new(time.Now().Add(defaultTokenLife))
		if maker.Expired(*at) {
			return maker.ExpiresAt, nil
		}
	case !strings.EqualFold(expires, NoExpiry):
		life, err := parse.Duration(expires)
		if err != nil {
			return nil, err
		}
		if life < time.Second {
			return nil, usererr.Invalid.Errorf("A token lasts a second or more. For no expiry, write %s.", NoExpiry)
		}
		at = new(time.Now().Add(life))
	}
	if maker.ExpiresAt != nil && (at == nil || maker.Expired(*at)) {
		return nil, usererr.Forbidden.Errorf(
			"The token that you are using expires at %s, and cannot make one that lasts longer.", human.Time(*maker.ExpiresAt))
	}
	return at, nil
}

// Tokens lists the tokens of the actor's account. A token with limits sees only itself.
func (s *Service) Tokens(ctx context.Context, actor access.Actor) ([]access.Token, error) {
	tokens, err := s.store.Tokens(ctx, actor.AccountID)
	return slices.DeleteFunc(tokens, func(token access.Token) bool { return !managesToken(actor, token.ID) }), err
}

func managesToken(actor access.Actor, id int64) bool { return !actor.Limited() || id == actor.Token.ID }

// RevokeToken ends one of those tokens.
func (s *Service) RevokeToken(ctx context.Context, actor access.Actor, id int64) error {
	if !managesToken(actor, id) {
		return usererr.Forbidden.Errorf("A token with limits can revoke only itself.")
	}
	return s.store.RevokeToken(ctx, actor.AccountID, id, &audit.Entry{Actor: actor.Name, Action: "token.revoked"})
}

// Bearer returns who an API token acts for, under a name that says which token it was.
func (s *Service) Bearer(ctx context.Context, secret string) (access.Actor, error) {
	if s.AdminToken != "" && subtle.ConstantTimeCompare(Digest(secret), Digest(s.AdminToken)) == 1 {
		return access.Actor{Name: access.System + " (admin token)", Grants: access.Everything()}, nil
	}
	account, token, err := s.store.UseToken(ctx, Digest(secret))
	if err != nil {
		return access.Actor{}, err
	}
	if token.Expired(time.Now()) {
		return access.Actor{}, usererr.SignedOut.Errorf(
			"The API token %s expired at %s. Create another on your account's page.", token.Name, human.Time(*token.ExpiresAt))
	}
	return access.Actor{
		Name: account.Name + " (token " + token.Name + ")", AccountID: account.ID, Grants: account.Grants.Within(token.Limit), Token: token,
	}, nil
}
