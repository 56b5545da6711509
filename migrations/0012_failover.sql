-- +goose Up

ALTER TABLE plans ADD suggested_map text[];

-- How a commit that counts another log was placed in the row's own.
ALTER TABLE plan_moves ADD translations json[];
ALTER TABLE audit_moves ADD translations json[];
ALTER TABLE held_moves ADD translations json[];
