-- +goose Up

-- From here on, history.series is negative in a row that bundles the samples of several series.

-- What the chunk's groups have spent of its allowance for noisy groups.
ALTER TABLE history_chunks ADD excess bigint NOT NULL DEFAULT 0;

-- The groups for which a chunk's allowance had no room.
CREATE TABLE history_cuts (
    group_name text NOT NULL,
    chunk      integer NOT NULL REFERENCES history_chunks ON DELETE CASCADE,
    first_at   timestamptz NOT NULL,
    PRIMARY KEY (group_name, chunk)
);
CREATE INDEX history_cuts_chunk ON history_cuts (chunk);

-- The disk that a scheduled snapshot takes, once it has been measured.
CREATE TABLE snapshot_sizes (
    snapshot_id bigint PRIMARY KEY REFERENCES snapshots ON DELETE CASCADE,
    bytes       bigint NOT NULL
);
