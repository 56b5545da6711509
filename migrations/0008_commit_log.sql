-- +goose Up

ALTER TABLE audit
    ADD basis  text NOT NULL DEFAULT '', -- of an event; empty where it is the timed reads
    ADD origin text NOT NULL DEFAULT '';

-- How far each cluster's __consumer_offsets has been taken into the audit log.
CREATE TABLE commit_logs (
    cluster  text PRIMARY KEY,
    revision bigint NOT NULL,
    progress jsonb NOT NULL
);

-- A jump that was found there has the offset of its first record. Several may bear the same time.
ALTER TABLE held_jumps
    ADD log_offset bigint,
    ADD kind text NOT NULL DEFAULT 'jump',
    DROP CONSTRAINT held_jumps_cluster_group_name_time_key,
    ADD UNIQUE (cluster, group_name, time, log_offset);

CREATE TABLE rebalances (
    cluster    text NOT NULL,
    group_name text NOT NULL,
    time       timestamptz NOT NULL,
    rebalance  jsonb NOT NULL
);
CREATE INDEX rebalances_group ON rebalances (cluster, group_name, time);
CREATE INDEX rebalances_time ON rebalances USING brin (time);

-- When each group last committed. It changes all the time, and the leading process reads it from Kafka again at its start.
CREATE UNLOGGED TABLE commit_times (
    cluster      text NOT NULL,
    group_name   text NOT NULL,
    expiry_clock timestamptz, -- from when Kafka counts towards deleting the commits; NULL while the group has members
    times        json NOT NULL,
    PRIMARY KEY (cluster, group_name)
) WITH (fillfactor = 50);

-- The first commit on a row of a plan, after the plan's own.
CREATE TABLE first_commits (
    plan_id      bigint NOT NULL REFERENCES plans,
    group_name   text NOT NULL,
    topic        text NOT NULL,
    partition    integer NOT NULL,
    committed    bigint NOT NULL,
    committed_at timestamptz NOT NULL,
    PRIMARY KEY (plan_id, group_name, topic, partition)
);
