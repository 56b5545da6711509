package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/offsets/access"
	"tidemark/offsets/audit"
)

// AccountSignedIn finds the account of a sign-in that has not expired.
func (s *Store) AccountSignedIn(ctx context.Context, secretHash []byte) (*access.Account, error) {
	return oneAccount(s.pool.Query(ctx, `SELECT `+accountColumns+`FROM live_accounts a JOIN sign_ins ON account_id = id
		WHERE secret_hash = $1 AND expires_at > now()`, secretHash))
}

// AddSignIn stores a sign-in with its audit entry, and clears out expired ones.
func (s *Store) AddSignIn(ctx context.Context, secretHash []byte, accountID int64, life time.Duration, entry *audit.Entry) error {
	return s.audited(ctx, entry, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `WITH expired AS (DELETE FROM sign_ins WHERE expires_at < now())
			INSERT INTO sign_ins VALUES ($1, $2, now() + $3)`, secretHash, accountID, life)
		return err
	})
}

// EndSignIn deletes a sign-in.
func (s *Store) EndSignIn(ctx context.Context, secretHash []byte) error {
	_, err := s.pool.Exec(ctx, `DELETE FROM sign_ins WHERE secret_hash = $1`, secretHash)
	return wrap("ending a sign-in", err)
}
