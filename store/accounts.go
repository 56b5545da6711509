package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/offsets"
)

// Account is someone who can sign in.
type Account struct {
	ID           int64
	Name         string
	PasswordHash []byte
}

func oneAccount(rows pgx.Rows, _ error) (*Account, error) {
	account, err := pgx.CollectOneRow(rows, pgx.RowToAddrOfStructByPos[Account])
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, offsets.SignedOut.Errorf("Sign in first.")
	}
	return account, failure("reading an account", err)
}

// AccountNamed finds an account by its name, in any letter case.
func (s *Store) AccountNamed(ctx context.Context, name string) (*Account, error) {
	return oneAccount(s.pool.Query(ctx, `SELECT id, name, password_hash FROM accounts WHERE lower(name) = lower($1)`, name))
}

// AccountSignedIn finds the account of a sign-in that has not expired.
func (s *Store) AccountSignedIn(ctx context.Context, secretHash []byte) (*Account, error) {
	return oneAccount(s.pool.Query(ctx, `SELECT id, name, password_hash FROM accounts JOIN sign_ins ON account_id = id
		WHERE secret_hash = $1 AND expires_at > now()`, secretHash))
}

// HasAccounts reports whether the first admin has been created.
func (s *Store) HasAccounts(ctx context.Context) (exists bool, err error) {
	err = s.pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM accounts)`).Scan(&exists)
	return exists, failure("looking for accounts", err)
}

// AddSetupLink stores a link that may create the first account.
func (s *Store) AddSetupLink(ctx context.Context, secretHash []byte, life time.Duration) error {
	_, err := s.pool.Exec(ctx, `INSERT INTO setup_links VALUES ($1, now() + $2)`, secretHash, life)
	return failure("saving a setup link", err)
}

// CreateFirstAccount uses up every setup link to create an account, and fills in its id.
func (s *Store) CreateFirstAccount(ctx context.Context, linkHash []byte, account *Account, entry *offsets.Entry) error {
	return s.write(ctx, "creating the first account", func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `LOCK accounts IN EXCLUSIVE MODE`); err != nil {
			return err
		}
		err := tx.QueryRow(ctx, `
			WITH used AS (DELETE FROM setup_links RETURNING *)
			INSERT INTO accounts (name, password_hash)
			SELECT $2, $3 FROM used WHERE secret_hash = $1 AND expires_at > now() AND NOT EXISTS (SELECT FROM accounts)
			RETURNING id`, linkHash, account.Name, account.PasswordHash).Scan(&account.ID)
		if errors.Is(err, pgx.ErrNoRows) {
			return offsets.Invalid.Errorf("This link is wrong, used or expired. Until the first admin exists, each start of the server prints a new one.")
		}
		if err != nil {
			return err
		}
		return appendEntry(ctx, tx, entry, nil)
	})
}

// SetPassword changes an account's password, and ends all its sign-ins.
func (s *Store) SetPassword(ctx context.Context, account *Account, entry *offsets.Entry) error {
	return s.write(ctx, "changing a password", func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `WITH ended AS (DELETE FROM sign_ins WHERE account_id = $1)
			UPDATE accounts SET password_hash = $2 WHERE id = $1`, account.ID, account.PasswordHash)
		if err != nil {
			return err
		}
		return appendEntry(ctx, tx, entry, nil)
	})
}

// AddSignIn stores a sign-in, and clears out expired ones.
func (s *Store) AddSignIn(ctx context.Context, secretHash []byte, accountID int64, life time.Duration) error {
	_, err := s.pool.Exec(ctx, `WITH expired AS (DELETE FROM sign_ins WHERE expires_at < now())
		INSERT INTO sign_ins VALUES ($1, $2, now() + $3)`, secretHash, accountID, life)
	return failure("saving a sign-in", err)
}

// EndSignIn deletes a sign-in.
func (s *Store) EndSignIn(ctx context.Context, secretHash []byte) error {
	_, err := s.pool.Exec(ctx, `DELETE FROM sign_ins WHERE secret_hash = $1`, secretHash)
	return failure("ending a sign-in", err)
}
