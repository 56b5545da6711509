package store

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/audit"
	"tidemark/offsets/sharing"
)

const selectShares = `SELECT id, cluster, account_id, coalesce(token_id, 0), actor, scope, frozen IS NOT NULL, created_at, expires_at
	FROM shares WHERE expires_at > now() `

// CreateShare stores a link, with what it shows if that is frozen, and fills in its id and time. It clears out expired ones.
func (s *Store) CreateShare(ctx context.Context, share *sharing.Link, secretHash []byte, frozen json.RawMessage, entry *audit.Entry) error {
	return s.audited(ctx, entry, func(tx pgx.Tx) error {
		if err := claimSecret(ctx, tx, secretHash); err != nil {
			return err
		}
		return tx.QueryRow(ctx, `WITH expired AS (DELETE FROM shares WHERE expires_at < now())
			INSERT INTO shares (secret_hash, cluster, account_id, actor, scope, frozen, expires_at, token_id)
			VALUES ($1, $2, $3, $4, $5, $6, $7, nullif($8::bigint, 0)) RETURNING id, created_at`,
			secretHash, share.Cluster, share.Account, share.Actor, share.Scope, frozen, share.ExpiresAt, share.Token,
		).Scan(&share.ID, &share.CreatedAt)
	})
}

// ErrNoShare is for a link that shows nothing.
var ErrNoShare = usererr.NotFound.Errorf("This link is wrong, has expired or was revoked. Ask for a new one.")

// ShareBySecret finds a link that has not expired.
func (s *Store) ShareBySecret(ctx context.Context, secretHash []byte) (*sharing.Link, error) {
	rows, _ := s.pool.Query(ctx, selectShares+`AND secret_hash = $1`, secretHash)
	share, err := pgx.CollectOneRow(rows, pgx.RowToAddrOfStructByPos[sharing.Link])
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, ErrNoShare
	}
	return share, wrap("reading a link", err)
}

// FrozenShare returns what a frozen link shows.
func (s *Store) FrozenShare(ctx context.Context, id int64) (frozen json.RawMessage, err error) {
	err = s.pool.QueryRow(ctx, `SELECT frozen FROM shares WHERE id = $1`, id).Scan(&frozen)
	return frozen, orNotFound(err, "link", id)
}

// Shares lists a cluster's links, newest first: one account's, or all.
func (s *Store) Shares(ctx context.Context, cluster string, account offsets.Maybe[int64]) ([]*sharing.Link, error) {
	rows, _ := s.pool.Query(ctx,
		selectShares+`AND cluster = $1 AND ($2::bigint IS NULL OR account_id = $2) ORDER BY id DESC`, cluster, account.Pointer(),
	)
	shares, err := pgx.CollectRows(rows, pgx.RowToAddrOfStructByPos[sharing.Link])
	return shares, wrap("listing links", err)
}

// DeleteShare deletes a link.
func (s *Store) DeleteShare(ctx context.Context, id int64, entry *audit.Entry) error {
	return s.audited(ctx, entry, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `DELETE FROM shares WHERE id = $1`, id)
		return err
	})
}
