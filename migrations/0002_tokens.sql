-- +goose Up

CREATE TABLE tokens (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    account_id  bigint NOT NULL REFERENCES accounts ON DELETE CASCADE,
    name        text NOT NULL,
    secret_hash bytea NOT NULL UNIQUE,
    created_at  timestamptz NOT NULL DEFAULT now(),
    used_at     timestamptz
);
CREATE UNIQUE INDEX tokens_name ON tokens (account_id, lower(name));

-- An actor is "account" or "account (token name)". Filtering by the account finds both.
DROP INDEX audit_actor;
CREATE INDEX audit_actor ON audit (lower(split_part(actor, ' (', 1)), id);
