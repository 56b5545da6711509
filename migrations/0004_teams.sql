-- +goose Up

ALTER TABLE accounts
    ALTER password_hash DROP NOT NULL,
    ADD grants       jsonb NOT NULL DEFAULT '[{"role": "admin"}]',
    ADD disabled     boolean NOT NULL DEFAULT false,
    ADD subject      text UNIQUE, -- at the identity provider, with its issuer
    ADD grants_until timestamptz; -- for grants that the identity provider has to renew
ALTER TABLE accounts ALTER grants DROP DEFAULT;

CREATE VIEW live_accounts AS SELECT * FROM accounts WHERE NOT disabled AND coalesce(grants_until > now(), true);

-- A link with an account sets that account's password.
ALTER TABLE setup_links ADD account_id bigint REFERENCES accounts;

ALTER TABLE plans
    ADD account_id bigint NOT NULL DEFAULT 0,
    ADD approver   text NOT NULL DEFAULT '',
    ADD wait       interval NOT NULL DEFAULT '0';

-- In these tables, account 0 is the admin token.
CREATE TABLE shares (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    secret_hash bytea NOT NULL UNIQUE,
    cluster     text NOT NULL,
    account_id  bigint NOT NULL,
    actor       text NOT NULL,
    scope       jsonb NOT NULL,
    frozen      json,
    created_at  timestamptz NOT NULL DEFAULT now(),
    expires_at  timestamptz NOT NULL
);

CREATE TABLE destinations (
    id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name    text NOT NULL UNIQUE,
    slack   boolean NOT NULL,
    url     text NOT NULL,
    problem text NOT NULL DEFAULT ''
);

CREATE TABLE alert_rules (
    id             bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    cluster        text NOT NULL,
    name           text NOT NULL,
    condition      jsonb NOT NULL,
    destination_id bigint NOT NULL REFERENCES destinations,
    account_id     bigint NOT NULL,
    silenced_until timestamptz NOT NULL DEFAULT 'epoch',
    last_entry     bigint NOT NULL
);

CREATE TABLE alerts (
    rule_id        bigint NOT NULL REFERENCES alert_rules ON DELETE CASCADE,
    group_name     text NOT NULL,
    since          timestamptz NOT NULL,
    evidence       text NOT NULL,
    firing         boolean NOT NULL,
    told           boolean NOT NULL,
    silenced_until timestamptz NOT NULL DEFAULT 'epoch',
    PRIMARY KEY (rule_id, group_name)
);

-- Notices that have yet to be delivered.
CREATE TABLE notices (
    id             bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    cluster        text NOT NULL,
    destination_id bigint NOT NULL REFERENCES destinations ON DELETE CASCADE,
    notice         jsonb NOT NULL,
    tries          integer NOT NULL DEFAULT 0,
    due_at         timestamptz NOT NULL DEFAULT now()
);
