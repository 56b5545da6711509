-- +goose Up

ALTER TABLE snapshot_offsets
    ADD resume_bases      text[],
    ADD resume_timestamps bigint[],
    ADD resume_disorders  bigint[],
    ADD resume_partitions integer[];

-- For each partition of a topic, a few offsets with their records' timestamps.
CREATE TABLE anchors (
    cluster_id text NOT NULL,
    topic_id   text NOT NULL,
    anchors    json NOT NULL,
    gone_at    timestamptz,
    PRIMARY KEY (cluster_id, topic_id)
);
