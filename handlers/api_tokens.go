package handlers

import (
	"context"
	"crypto/rand"
	"time"

	"tidemark/internal/api"
	"tidemark/internal/auth"
	"tidemark/internal/cluster"
	"tidemark/offsets/access"
)

func wireToken(token access.Token) api.Token {
	inUTC := func(t *time.Time) *time.Time {
		if t == nil {
			return nil
		}
		return new(t.UTC())
	}
	return api.Token{
		ID: token.ID, Name: token.Name, Limits: token.Limit, CreatedAt: token.CreatedAt.UTC(),
		UsedAt: inUTC(token.UsedAt), ExpiresAt: inUTC(token.ExpiresAt), Expired: token.Expired(time.Now()),
	}
}

func (s *server) apiTokens(ctx context.Context, svc *cluster.Services, _ *struct{}) (*reply[[]api.Token], error) {
	tokens, err := s.auth.Tokens(ctx, svc.Actor)
	return &reply[[]api.Token]{each(tokens, wireToken)}, err
}

func (s *server) apiCreateToken(ctx context.Context, svc *cluster.Services, in *struct{ Body api.NewToken }) (*reply[api.Token], error) {
	request := auth.TokenRequest{
		Name: in.Body.Name, Limit: in.Body.Limits, Expires: in.Body.Expires, Secret: auth.TokenPrefix + rand.Text(),
	}
	token, err := s.auth.CreateToken(ctx, svc.Actor, request)
	if err != nil {
		return nil, err
	}
	answer := wireToken(*token)
	answer.Secret = request.Secret
	return &reply[api.Token]{answer}, nil
}

func (s *server) apiRevokeToken(ctx context.Context, svc *cluster.Services, in *ByID) (*struct{}, error) {
	return &struct{}{}, s.auth.RevokeToken(ctx, svc.Actor, in.ID)
}
