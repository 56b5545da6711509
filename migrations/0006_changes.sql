-- +goose Up

-- The read that a cluster's history was last written for. It is the newest, unless the clock has been set back.
CREATE TABLE history_heads (
    cluster text PRIMARY KEY,
    read_at timestamptz NOT NULL
);
INSERT INTO history_heads SELECT cluster, max(last_at) FROM history_chunks GROUP BY cluster;

-- Jumps that are not in the audit log yet, because more may follow and show that they were a consumer's progress.
CREATE TABLE held_jumps (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    cluster    text NOT NULL,
    group_name text NOT NULL,
    since      timestamptz NOT NULL,
    time       timestamptz NOT NULL,
    UNIQUE (cluster, group_name, time)
);
CREATE TABLE held_moves (
    LIKE plan_moves,
    PRIMARY KEY (owner, n),
    FOREIGN KEY (owner) REFERENCES held_jumps ON DELETE CASCADE
);

-- Tells this database from one that was restored from a backup of it. Loading a dump gives its tables new ids, recovery
-- to a point in time starts a new timeline, and a copy of the data folder has new files, which only a superuser may look at.
-- +goose StatementBegin
CREATE FUNCTION database_identity() RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    identity text := concat_ws(' ',
        (pg_control_system()).system_identifier, left(pg_walfile_name(pg_current_wal_lsn()), 8),
        (SELECT oid FROM pg_database WHERE datname = current_database()), 'plans'::regclass::oid);
BEGIN
    IF has_function_privilege('pg_stat_file(text)', 'execute') THEN
        identity := concat_ws(' ', identity, extract(epoch FROM (pg_stat_file('PG_VERSION')).change));
    END IF;
    RETURN identity;
END $$;
-- +goose StatementEnd

ALTER TABLE plans
    ADD submitted_in text NOT NULL DEFAULT '', -- the database_identity() in which it began to wait
    ADD overridden   boolean NOT NULL DEFAULT false,
    ADD undo_of      bigint;
UPDATE plans SET submitted_in = database_identity() WHERE state IN ('awaiting-approval', 'queued', 'applying');
UPDATE plans SET overridden = true WHERE approver <> '' AND id IN (SELECT plan_id FROM audit WHERE action = 'plan.overridden');
UPDATE plans SET undo_of = (request ->> 'undo_of')::bigint WHERE strategy = 'undo';
CREATE INDEX plans_undo_of ON plans (undo_of) WHERE undo_of IS NOT NULL;
-- Every read asks which plans have been writing, and a queued plan reads ten times a second.
CREATE INDEX plans_written ON plans (cluster, ended_at) WHERE written_at IS NOT NULL;

CREATE INDEX audit_events ON audit (cluster, time) WHERE starts_with(action, 'outside.');

-- The groups that the audit log names, so that a search for part of a name need not read every entry.
-- A name may stand twice: a unique key would have transactions wait for each other.
CREATE TABLE audit_group_names AS SELECT DISTINCT unnest(groups) AS name FROM audit;
CREATE INDEX audit_group_names_name ON audit_group_names (name);
-- +goose StatementBegin
CREATE FUNCTION note_group_names() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO audit_group_names SELECT given FROM (SELECT DISTINCT unnest(groups) AS given FROM added) names
    WHERE NOT EXISTS (SELECT FROM audit_group_names WHERE name = given OFFSET 0);
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER note_group_names AFTER INSERT ON audit REFERENCING NEW TABLE AS added EXECUTE FUNCTION note_group_names();

-- A silence outlasts the alert that it was made for.
CREATE TABLE alert_silences (
    rule_id    bigint NOT NULL REFERENCES alert_rules ON DELETE CASCADE,
    group_name text NOT NULL,
    until      timestamptz NOT NULL,
    PRIMARY KEY (rule_id, group_name)
);
INSERT INTO alert_silences SELECT rule_id, group_name, silenced_until FROM alerts WHERE silenced_until > now();

-- What an alert was about, so that it resolves only when that is seen to have ended.
ALTER TABLE alerts
    DROP silenced_until,
    ADD status text NOT NULL DEFAULT '',
    ADD topics text[];
UPDATE alerts SET status = coalesce(substring(evidence FROM '^It is ([a-z-]+)\.'), '');

-- Every secret of a token or a link that has been made. A form that is sent twice asks for the same one, which is not made again.
CREATE TABLE made_secrets (
    secret_hash bytea PRIMARY KEY,
    made_at     timestamptz NOT NULL DEFAULT now()
);
