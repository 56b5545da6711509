-- +goose Up

ALTER TABLE plans
    ADD live       boolean NOT NULL DEFAULT false,
    ADD disruption jsonb, -- what removing the members would mean
    ADD removed    jsonb, -- by group, how many members were removed
    ADD follow_up  text NOT NULL DEFAULT '';
CREATE INDEX plans_following ON plans (cluster) WHERE follow_up = 'following';

-- How each group has fared since a plan moved it.
CREATE TABLE follow_ups (
    plan_id    bigint NOT NULL REFERENCES plans,
    group_name text NOT NULL,
    outcome    text NOT NULL,
    progress   jsonb NOT NULL,
    PRIMARY KEY (plan_id, group_name)
);
