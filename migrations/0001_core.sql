-- +goose Up

CREATE TABLE accounts (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name          text NOT NULL,
    password_hash bytea NOT NULL,
    created_at    timestamptz NOT NULL DEFAULT now()
);
CREATE UNIQUE INDEX accounts_name ON accounts (lower(name));

CREATE TABLE sign_ins (
    secret_hash bytea PRIMARY KEY,
    account_id  bigint NOT NULL REFERENCES accounts ON DELETE CASCADE,
    expires_at  timestamptz NOT NULL
);

CREATE TABLE setup_links (
    secret_hash bytea PRIMARY KEY,
    expires_at  timestamptz NOT NULL
);

CREATE TABLE plans (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    revision     integer NOT NULL,
    cluster      text NOT NULL,
    cluster_id   text NOT NULL,
    title        text NOT NULL,
    strategy     text NOT NULL,
    request      json NOT NULL, -- not jsonb, which cannot hold a NUL in commit metadata
    options      jsonb NOT NULL,
    state        text NOT NULL,
    detail       text NOT NULL,
    notes        text[],
    summary      jsonb NOT NULL,
    actor        text NOT NULL,
    reason       text NOT NULL,
    created_at   timestamptz NOT NULL,
    previewed_at timestamptz NOT NULL,
    expires_at   timestamptz NOT NULL,
    queued_at    timestamptz,
    written_at   timestamptz,
    ended_at     timestamptz,
    quiet        interval NOT NULL
);
CREATE INDEX plans_state ON plans (cluster, state, ended_at);

-- Renewed by the process that applies a plan. It has its own row, so that renewing it never waits
-- for a large plan to be saved.
CREATE TABLE plan_leases (
    plan_id bigint PRIMARY KEY REFERENCES plans,
    until   timestamptz NOT NULL
);

-- Rows of plans, snapshots and audit entries are stored in runs: one table row for each group and
-- topic, with an array element for each partition. A NULL array means that every element is
-- absent, empty, false or 0.
CREATE TABLE plan_moves (
    owner         bigint NOT NULL REFERENCES plans ON DELETE CASCADE,
    n             integer NOT NULL, -- the run's place in its owner
    group_name    text NOT NULL,
    topic         text NOT NULL,
    topic_id      text NOT NULL,
    size          integer NOT NULL,
    partitions    integer[] NOT NULL,
    log_starts    bigint[],
    log_ends      bigint[],
    from_offsets  bigint[],
    from_epochs   integer[],
    from_metadata bytea[],
    to_offsets    bigint[],
    to_epochs     integer[],
    to_metadata   bytea[],
    deletes       boolean[],
    chosen        boolean[],
    clamped       boolean[],
    notes         text[],
    obstacles     text[],
    results       text[],
    causes        text[],
    PRIMARY KEY (owner, n)
);
CREATE INDEX plan_moves_group ON plan_moves (group_name, owner);

-- A group has at most one plan that is queued, and one that is being applied. These are rows, not
-- advisory locks, because they must outlive a crash and there may be 20,000 at once.
CREATE TABLE group_holds (
    cluster    text NOT NULL,
    group_name text NOT NULL,
    kind       text NOT NULL CHECK (kind IN ('queued', 'applying')),
    plan_id    bigint NOT NULL REFERENCES plans,
    PRIMARY KEY (cluster, group_name, kind)
);
CREATE INDEX group_holds_plan ON group_holds (plan_id);

CREATE TABLE snapshots (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    cluster     text NOT NULL,
    cluster_id  text NOT NULL,
    name        text NOT NULL,
    note        text NOT NULL,
    parent_id   bigint, -- may have been deleted
    parent_name text NOT NULL,
    actor       text NOT NULL,
    created_at  timestamptz NOT NULL DEFAULT now(),
    row_count   integer NOT NULL,
    group_count integer NOT NULL,
    some_groups text[] NOT NULL
);

CREATE TABLE snapshot_offsets (
    owner      bigint NOT NULL REFERENCES snapshots ON DELETE CASCADE,
    n          integer NOT NULL,
    group_name text NOT NULL,
    topic      text NOT NULL,
    topic_id   text NOT NULL,
    size       integer NOT NULL,
    partitions integer[] NOT NULL,
    offsets    bigint[],
    epochs     integer[],
    metadata   bytea[],
    PRIMARY KEY (owner, n)
);
CREATE INDEX snapshot_offsets_group ON snapshot_offsets (group_name, owner);

CREATE TABLE audit (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    time        timestamptz NOT NULL DEFAULT clock_timestamp(),
    cluster     text NOT NULL,
    actor       text NOT NULL,
    action      text NOT NULL,
    subject     text NOT NULL,
    reason      text NOT NULL,
    detail      text NOT NULL,
    plan_id     bigint,
    snapshot_id bigint,
    groups      text[],
    row_count   integer NOT NULL
);
CREATE INDEX audit_groups ON audit USING gin (groups);
CREATE INDEX audit_actor ON audit (lower(split_part(actor, ' (', 1)), id);
CREATE INDEX audit_time ON audit (time);
CREATE INDEX audit_plan ON audit (plan_id) WHERE plan_id IS NOT NULL;

CREATE TABLE audit_moves (
    LIKE plan_moves,
    PRIMARY KEY (owner, n),
    FOREIGN KEY (owner) REFERENCES audit
);

-- +goose StatementBegin
CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION '% is not allowed on %: its rows never change', TG_OP, TG_TABLE_NAME;
END $$;
-- +goose StatementEnd

CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON audit EXECUTE FUNCTION refuse_change();
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON audit_moves EXECUTE FUNCTION refuse_change();
CREATE TRIGGER never_changes BEFORE UPDATE ON snapshots EXECUTE FUNCTION refuse_change();
CREATE TRIGGER never_changes BEFORE UPDATE ON snapshot_offsets EXECUTE FUNCTION refuse_change();
