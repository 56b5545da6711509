package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/usererr"
)

// ErrMadeAlready means that a token or link with this secret has been made before, so the request is a repeat and changed nothing.
var ErrMadeAlready = usererr.Conflict.Errorf("That has been made already.")

// claimSecret makes sure that a secret is made only once, also after it has been revoked.
func claimSecret(ctx context.Context, tx pgx.Tx, secretHash []byte) error {
	claimed, err := tx.Exec(ctx, `INSERT INTO made_secrets VALUES ($1) ON CONFLICT DO NOTHING`, secretHash)
	if err == nil && claimed.RowsAffected() == 0 {
		return ErrMadeAlready
	}
	return err
}

// MadeWithin reports whether a secret was made within a length of time before now.
func (s *Store) MadeWithin(ctx context.Context, secretHash []byte, within time.Duration) (made bool, err error) {
	err = s.pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM made_secrets WHERE secret_hash = $1 AND made_at > now() - $2::interval)`,
		secretHash, within).Scan(&made)
	return made, wrap("looking up a secret", err)
}
