package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/usererr"
	"tidemark/offsets/access"
	"tidemark/offsets/audit"
)

const tokenColumns = `t.id, t.name, t.limits, t.created_at, t.used_at, t.expires_at `

// CreateToken stores an account's new token with its audit entry, and fills in its id and time.
func (s *Store) CreateToken(ctx context.Context, accountID int64, token *access.Token, secretHash []byte, entry *audit.Entry) error {
	return s.audited(ctx, entry, func(tx pgx.Tx) error {
		if err := claimSecret(ctx, tx, secretHash); err != nil {
			return err
		}
		err := tx.QueryRow(ctx, `INSERT INTO tokens (account_id, name, secret_hash, limits, expires_at) VALUES ($1, $2, $3, $4, $5)
			RETURNING id, created_at, expires_at`, accountID, token.Name, secretHash, token.Limit, token.ExpiresAt,
		).Scan(&token.ID, &token.CreatedAt, &token.ExpiresAt)
		return orConflict(err, "name", "You have a token named %s already. Revoke it, or choose another name.", token.Name)
	})
}

// Tokens lists an account's tokens, also those that have expired.
func (s *Store) Tokens(ctx context.Context, accountID int64) ([]access.Token, error) {
	rows, _ := s.pool.Query(ctx, `SELECT `+tokenColumns+`FROM tokens t WHERE account_id = $1 ORDER BY id`, accountID)
	tokens, err := pgx.CollectRows(rows, pgx.RowToStructByPos[access.Token])
	return tokens, wrap("listing tokens", err)
}

// RevokeToken deletes one of an account's tokens, and names it in the audit entry.
func (s *Store) RevokeToken(ctx context.Context, accountID, id int64, entry *audit.Entry) error {
	return s.audited(ctx, entry, func(tx pgx.Tx) error {
		revoked := tx.QueryRow(ctx, `DELETE FROM tokens WHERE account_id = $1 AND id = $2 RETURNING name`, accountID, id)
		return orNotFound(revoked.Scan(&entry.Subject), "token", id)
	})
}

// UseToken finds a token and its account. Unless the token has expired, it notes, to the minute, that it was used.
func (s *Store) UseToken(ctx context.Context, secretHash []byte) (a access.Account, t access.Token, err error) {
	err = s.pool.QueryRow(ctx, `
		WITH used AS (UPDATE tokens SET used_at = now()
			WHERE secret_hash = $1 AND coalesce(used_at < now() - interval '1 minute', true) AND coalesce(expires_at > now(), true))
		SELECT a.id, a.name, a.grants, `+tokenColumns+`FROM tokens t JOIN live_accounts a ON a.id = account_id WHERE secret_hash = $1`,
		secretHash).Scan(&a.ID, &a.Name, &a.Grants, &t.ID, &t.Name, &t.Limit, &t.CreatedAt, &t.UsedAt, &t.ExpiresAt)
	if errors.Is(err, pgx.ErrNoRows) {
		err = usererr.SignedOut.Errorf("The API token is missing, wrong or revoked. Create one on your account's page.")
	}
	return a, t, wrap("checking a token", err)
}

// GrantsThrough returns what an account may do now through one of its tokens, which is nothing once that has expired or is revoked.
// Token 0 stands for the account itself.
func (s *Store) GrantsThrough(ctx context.Context, accountID, tokenID int64) (access.Grants, error) {
	if tokenID == 0 {
		return s.GrantsOf(ctx, accountID)
	}
	var grants access.Grants
	var limit access.Limit
	err := s.pool.QueryRow(ctx, `SELECT grants, limits FROM tokens t JOIN live_accounts a ON a.id = account_id
		WHERE a.id = $1 AND t.id = $2 AND coalesce(expires_at > now(), true)`, accountID, tokenID).Scan(&grants, &limit)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	}
	return grants.Within(limit), wrap("reading a token", err)
}
