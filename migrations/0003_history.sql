-- +goose Up

CREATE TABLE history_series (
    id         integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    cluster    text NOT NULL,
    kind       text NOT NULL,
    group_name text NOT NULL,
    topic      text NOT NULL,
    topic_id   text NOT NULL,
    cluster_id text NOT NULL,
    ended_at   timestamptz,
    UNIQUE (cluster, kind, group_name, topic, topic_id, cluster_id)
);
CREATE INDEX history_series_ended ON history_series (cluster, group_name) WHERE ended_at IS NOT NULL;

CREATE TABLE history_chunks (
    id       integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    cluster  text NOT NULL,
    tier     smallint NOT NULL,
    starts   timestamptz NOT NULL,
    first_at timestamptz NOT NULL,
    last_at  timestamptz NOT NULL,
    UNIQUE (cluster, tier, starts)
);

-- Each chunk is a partition named history_ and its id, so old samples go by dropping a table.
CREATE TABLE history (
    at     timestamptz NOT NULL,
    chunk  integer NOT NULL,
    series integer NOT NULL,
    data   bytea NOT NULL
) PARTITION BY LIST (chunk);
CREATE INDEX history_series_at ON history (series, at);

ALTER TABLE audit ADD since timestamptz, ADD cluster_id text NOT NULL DEFAULT '';
CREATE INDEX plans_ended ON plans (cluster, ended_at) WHERE written_at IS NOT NULL;

ALTER TABLE snapshots ADD scheduled boolean NOT NULL DEFAULT false;
CREATE INDEX snapshots_listed ON snapshots (cluster, scheduled, id);
