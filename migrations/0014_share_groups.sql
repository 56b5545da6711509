-- +goose Up

-- Kafka forgets the type of a group that is deleted, so each saved row says whether it was a share group's.
ALTER TABLE plan_moves ADD share_groups boolean[], ADD delivered integer[];
ALTER TABLE audit_moves ADD share_groups boolean[], ADD delivered integer[];
ALTER TABLE held_moves ADD share_groups boolean[], ADD delivered integer[];
ALTER TABLE snapshot_offsets ADD share_groups boolean[];

ALTER TABLE plans ADD state_resets text[];
