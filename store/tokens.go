package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/offsets"
)

// Token is an API token, without its secret.
type Token struct {
	ID        int64
	Name      string
	CreatedAt time.Time
	UsedAt    *time.Time
}

// CreateToken stores an account's new token with its audit entry.
func (s *Store) CreateToken(ctx context.Context, accountID int64, name string, secretHash []byte, entry *offsets.Entry) error {
	return s.write(ctx, "creating a token", func(tx pgx.Tx) error {
		created, err := tx.Exec(ctx, `INSERT INTO tokens (account_id, name, secret_hash) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, accountID, name, secretHash)
		if err != nil {
			return err
		}
		if created.RowsAffected() == 0 {
			return offsets.InField("token", offsets.Conflict.Errorf("You have a token named %s already.", name))
		}
		return appendEntry(ctx, tx, entry, nil)
	})
}

// Tokens lists an account's tokens.
func (s *Store) Tokens(ctx context.Context, accountID int64) ([]Token, error) {
	rows, _ := s.pool.Query(ctx, `SELECT id, name, created_at, used_at FROM tokens WHERE account_id = $1 ORDER BY id`, accountID)
	tokens, err := pgx.CollectRows(rows, pgx.RowToStructByPos[Token])
	return tokens, failure("listing tokens", err)
}

// RevokeToken deletes one of an account's tokens, and names it in the audit entry.
func (s *Store) RevokeToken(ctx context.Context, accountID, id int64, entry *offsets.Entry) error {
	return s.write(ctx, "revoking a token", func(tx pgx.Tx) error {
		if err := tx.QueryRow(ctx, `DELETE FROM tokens WHERE account_id = $1 AND id = $2 RETURNING name`, accountID, id).Scan(&entry.Subject); err != nil {
			return orNotFound(err, "token", id)
		}
		return appendEntry(ctx, tx, entry, nil)
	})
}

// UseToken finds a token's name and its account, and notes, to the minute, that it was used.
func (s *Store) UseToken(ctx context.Context, secretHash []byte) (account Account, name string, err error) {
	err = s.pool.QueryRow(ctx, `
		WITH used AS (UPDATE tokens SET used_at = now() WHERE secret_hash = $1 AND coalesce(used_at < now() - interval '1 minute', true))
		SELECT accounts.id, accounts.name, tokens.name FROM tokens JOIN accounts ON accounts.id = account_id WHERE secret_hash = $1`,
		secretHash).Scan(&account.ID, &account.Name, &name)
	if errors.Is(err, pgx.ErrNoRows) {
		err = offsets.SignedOut.Errorf("The API token is missing, wrong or revoked. Create one on your account's page.")
	}
	return account, name, failure("checking a token", err)
}
