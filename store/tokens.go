package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/usererr"
	"tidemark/offsets/access"
	"tidemark/offsets/audit"
)

// CreateToken stores an account's new token with its audit entry.
func (s *Store) CreateToken(ctx context.Context, accountID int64, name string, secretHash []byte, entry *audit.Entry) error {
	return s.audited(ctx, entry, func(tx pgx.Tx) error {
		if err := claimSecret(ctx, tx, secretHash); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, `INSERT INTO tokens (account_id, name, secret_hash) VALUES ($1, $2, $3)`, accountID, name, secretHash)
		return orConflict(err, "token", "You have a token named %s already.", name)
	})
}

// Tokens lists an account's tokens.
func (s *Store) Tokens(ctx context.Context, accountID int64) ([]access.Token, error) {
	rows, _ := s.pool.Query(ctx, `SELECT id, name, created_at, used_at FROM tokens WHERE account_id = $1 ORDER BY id`, accountID)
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

// UseToken finds a token's name and its account, and notes, to the minute, that it was used.
func (s *Store) UseToken(ctx context.Context, secretHash []byte) (account access.Account, name string, err error) {
	err = s.pool.QueryRow(ctx, `
		WITH used AS (UPDATE tokens SET used_at = now() WHERE secret_hash = $1 AND coalesce(used_at < now() - interval '1 minute', true))
		SELECT a.id, a.name, a.grants, tokens.name FROM tokens JOIN live_accounts a ON a.id = account_id WHERE secret_hash = $1`,
		secretHash).Scan(&account.ID, &account.Name, &account.Grants, &name)
	if errors.Is(err, pgx.ErrNoRows) {
		err = usererr.SignedOut.Errorf("The API token is missing, wrong or revoked. Create one on your account's page.")
	}
	return account, name, wrap("checking a token", err)
}
