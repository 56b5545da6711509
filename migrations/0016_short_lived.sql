-- +goose Up
-- The groups that are not short-lived, and those whose loss is in the audit log. A row goes once history has forgotten its group.
CREATE TABLE notable_groups (
    cluster    text NOT NULL,
    group_name text NOT NULL,
    PRIMARY KEY (cluster, group_name)
);
-- Nothing tells for how long the groups so far have been at work.
INSERT INTO notable_groups SELECT DISTINCT cluster, group_name FROM history_series WHERE kind = 'commits';
-- What has happened too often today to get an audit entry each time. Failed sign-ins are under the empty cluster.
CREATE TABLE audit_tallies (
    cluster  text NOT NULL,
    subject  text NOT NULL,
    since    timestamptz NOT NULL DEFAULT now(),
    seen     bigint NOT NULL DEFAULT 0,
    flooded  boolean NOT NULL DEFAULT false,
    counted  jsonb NOT NULL DEFAULT '{}',
    PRIMARY KEY (cluster, subject)
);
