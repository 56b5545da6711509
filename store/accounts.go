package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"tidemark/internal/usererr"
	"tidemark/offsets/access"
	"tidemark/offsets/audit"
)

const accountColumns = `a.id, a.name, a.password_hash, a.grants, a.disabled, coalesce(a.subject, ''), a.grants_caveat `

func oneAccount(rows pgx.Rows, _ error) (*access.Account, error) {
	account, err := pgx.CollectOneRow(rows, pgx.RowToAddrOfStructByPos[access.Account])
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, usererr.SignedOut.Errorf("Sign in first.")
	}
	return account, wrap("reading an account", err)
}

// AccountNamed finds an account by its name, in any letter case.
func (s *Store) AccountNamed(ctx context.Context, name string) (*access.Account, error) {
	return oneAccount(s.pool.Query(ctx, `SELECT `+accountColumns+`FROM accounts a WHERE lower(name) = lower($1)`, name))
}

// AccountOfSubject finds the account of somebody whom the identity provider knows, or returns nil.
func (s *Store) AccountOfSubject(ctx context.Context, subject string) (*access.Account, error) {
	account, err := oneAccount(s.pool.Query(ctx, `SELECT `+accountColumns+`FROM accounts a WHERE subject = $1`, subject))
	if usererr.SignedOut.Is(err) {
		return nil, nil
	}
	return account, err
}

// Account finds an account by its id.
func (s *Store) Account(ctx context.Context, id int64) (*access.Account, error) {
	rows, _ := s.pool.Query(ctx, `SELECT `+accountColumns+`FROM accounts a WHERE id = $1`, id)
	account, err := pgx.CollectOneRow(rows, pgx.RowToAddrOfStructByPos[access.Account])
	return account, orNotFound(err, "account", id)
}

// Accounts lists the accounts.
func (s *Store) Accounts(ctx context.Context) ([]*access.Account, error) {
	rows, _ := s.pool.Query(ctx, `SELECT `+accountColumns+`FROM accounts a ORDER BY disabled, lower(name)`)
	accounts, err := pgx.CollectRows(rows, pgx.RowToAddrOfStructByPos[access.Account])
	return accounts, wrap("listing accounts", err)
}

// GrantsOf returns what an account may do now, which is nothing if it is disabled. Account 0 is the admin token.
func (s *Store) GrantsOf(ctx context.Context, id int64) (grants access.Grants, err error) {
	if id == 0 {
		return access.Everything(), nil
	}
	err = s.pool.QueryRow(ctx, `SELECT (SELECT grants FROM live_accounts WHERE id = $1)`, id).Scan(&grants)
	return grants, wrap("reading an account", err)
}

// HasAccounts reports whether the first admin has been created.
func (s *Store) HasAccounts(ctx context.Context) (exists bool, err error) {
	err = s.pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM accounts)`).Scan(&exists)
	return exists, wrap("looking for accounts", err)
}

// Link is a one-time link that sets a password.
type Link struct {
	SecretHash []byte
	Life       time.Duration
}

// AddSetupLink stores a link that may create the first account.
func (s *Store) AddSetupLink(ctx context.Context, link Link) error {
	_, err := s.pool.Exec(ctx, `INSERT INTO setup_links VALUES ($1, now() + $2)`, link.SecretHash, link.Life)
	return wrap("saving a setup link", err)
}

// ErrBadLink is for a link that sets no password.
var ErrBadLink = usererr.Invalid.Errorf(
	"This link is wrong, used or expired. An admin can make a new one. Until the first admin exists, each start of the server prints one.",
)

// LinkedAccount finds the account whose password a link sets.
func (s *Store) LinkedAccount(ctx context.Context, linkHash []byte) (*access.Account, error) {
	account, err := oneAccount(s.pool.Query(ctx, `SELECT `+accountColumns+`FROM live_accounts a JOIN setup_links ON account_id = id
		WHERE secret_hash = $1 AND expires_at > now()`, linkHash))
	if usererr.SignedOut.Is(err) {
		return nil, ErrBadLink
	}
	return account, err
}

// CreateFirstAccount uses up every setup link to create an account, and fills in its id.
func (s *Store) CreateFirstAccount(ctx context.Context, linkHash []byte, account *access.Account, entry *audit.Entry) error {
	return s.audited(ctx, entry, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `LOCK accounts IN EXCLUSIVE MODE`); err != nil {
			return err
		}
		err := tx.QueryRow(ctx, `
			WITH used AS (DELETE FROM setup_links WHERE account_id IS NULL RETURNING *)
			INSERT INTO accounts (name, password_hash, grants)
			SELECT $2, $3, $4 FROM used WHERE secret_hash = $1 AND expires_at > now() AND NOT EXISTS (SELECT FROM accounts)
			RETURNING id`, linkHash, account.Name, account.PasswordHash, account.Grants).Scan(&account.ID)
		if errors.Is(err, pgx.ErrNoRows) {
			return ErrBadLink
		}
		return err
	})
}

// SaveAccount creates an account, or changes its grants and whether it is disabled. Disabling it ends its sign-ins,
// tokens and links for good. A new link, if one is given, replaces its others.
func (s *Store) SaveAccount(ctx context.Context, account *access.Account, link *Link, entry *audit.Entry) error {
	return s.audited(ctx, entry, func(tx pgx.Tx) (err error) {
		if link != nil {
			if err := claimSecret(ctx, tx, link.SecretHash); err != nil {
				return err
			}
		}
		grants := append(access.Grants{}, account.Grants...)
		if account.ID == 0 {
			err = tx.QueryRow(ctx,
				`INSERT INTO accounts (name, grants) VALUES ($1, $2) RETURNING id`, account.Name, grants,
			).Scan(&account.ID)
		} else {
			_, err = tx.Exec(ctx, `UPDATE accounts SET grants = $2, disabled = $3 WHERE id = $1`, account.ID, grants, account.Disabled)
		}
		if err != nil {
			return orConflict(err, "name", "There is an account named %s already.", account.Name)
		}
		_, err = tx.Exec(ctx, `WITH
			sign_ins AS (DELETE FROM sign_ins WHERE account_id = $1 AND $2),
			tokens AS (DELETE FROM tokens WHERE account_id = $1 AND $2),
			shares AS (DELETE FROM shares WHERE account_id = $1 AND $2)
			DELETE FROM setup_links WHERE account_id = $1 AND ($2 OR $3)`, account.ID, account.Disabled, link != nil)
		if err == nil && link != nil {
			_, err = tx.Exec(ctx, `INSERT INTO setup_links VALUES ($1, now() + $2, $3)`, link.SecretHash, link.Life, account.ID)
		}
		return err
	})
}

// SaveOIDCAccount creates or renews the account of somebody whom the identity provider vouches for, and fills in the rest of it.
// Without grants, it creates none. The entry is appended if the account is new or its grants have changed.
// A new account takes the first of the names that is free. Only the subject finds an old one, since people can often choose their names.
func (s *Store) SaveOIDCAccount(ctx context.Context, account *access.Account, names []string, until time.Time, entry *audit.Entry) error {
	return s.write(ctx, "saving an account", func(tx pgx.Tx) error {
		var changed, created bool
		err := tx.QueryRow(ctx, `WITH
				old AS (SELECT grants FROM accounts WHERE subject = $1),
				best AS (SELECT wanted FROM unnest($2::text[]) WITH ORDINALITY AS names (wanted, rank)
					ORDER BY EXISTS (SELECT FROM accounts WHERE lower(name) = lower(wanted)), rank LIMIT 1)
			INSERT INTO accounts (subject, name, grants, grants_until, grants_caveat)
			SELECT $1, wanted, $3, $4, $5 FROM best WHERE $3::jsonb <> '[]' OR EXISTS (TABLE old)
			ON CONFLICT (subject) DO UPDATE
				SET grants = excluded.grants, grants_until = excluded.grants_until, grants_caveat = excluded.grants_caveat
			RETURNING id, name, disabled, grants IS DISTINCT FROM (TABLE old), NOT EXISTS (TABLE old)`,
			account.Subject, names, append(access.Grants{}, account.Grants...), zeronull.Timestamptz(until), account.GrantsCaveat,
		).Scan(&account.ID, &account.Name, &account.Disabled, &changed, &created)
		if errors.Is(err, pgx.ErrNoRows) {
			return nil
		} else if err != nil || !changed {
			return orConflict(err, "name", "Another account has just taken the name %s. Sign in again.", names[0])
		}
		entry.Subject = account.Name
		if created && account.Name != names[0] {
			entry.Detail += " Another account has the name " + names[0] + ", and stays as it is."
		}
		return appendEntry(ctx, tx, entry, nil)
	})
}

// SetPassword changes an account's password, and ends all its sign-ins and the links that would set it.
func (s *Store) SetPassword(ctx context.Context, account *access.Account, entry *audit.Entry) error {
	return s.audited(ctx, entry, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx,
			`WITH ended AS (DELETE FROM sign_ins WHERE account_id = $1), used AS (DELETE FROM setup_links WHERE account_id = $1)
			UPDATE accounts SET password_hash = $2 WHERE id = $1`, account.ID, account.PasswordHash,
		)
		return err
	})
}
