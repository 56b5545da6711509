-- +goose Up

-- The formats that somebody has chosen for a topic. They go by its name, and so outlast its re-creation.
CREATE TABLE topic_formats (
    cluster           text NOT NULL,
    topic             text NOT NULL,
    key_format        text NOT NULL,
    value_format      text NOT NULL,
    descriptor        bytea,
    descriptor_name   text NOT NULL,
    descriptor_sha256 text NOT NULL,
    set_by            text NOT NULL,
    set_at            timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (cluster, topic)
);
