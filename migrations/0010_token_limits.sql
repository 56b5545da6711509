-- +goose Up

ALTER TABLE tokens
    ADD limits     jsonb NOT NULL DEFAULT '{}',
    ADD expires_at timestamptz;

-- Set for a link that was made with a token that has limits or an expiry. It shows no more than that token may see, and ends with it.
ALTER TABLE shares ADD token_id bigint REFERENCES tokens ON DELETE CASCADE;

-- A leading ! has come to exclude, so a list of only such patterns would go from matching next to nothing to matching
-- nearly everything. Escaping them keeps their meaning, so that nobody gains rights by an upgrade.
UPDATE accounts SET grants = (
    SELECT jsonb_agg(one || coalesce((
        SELECT jsonb_object_agg(key, (SELECT jsonb_agg('\' || pattern) FROM jsonb_array_elements_text(value) pattern))
        FROM jsonb_each(one)
        WHERE value @? '$[*] ? (@ starts with "!")' AND NOT value @? '$[*] ? (!(@ starts with "!"))'
    ), '{}') ORDER BY position)
    FROM jsonb_array_elements(grants) WITH ORDINALITY AS given (one, position)
) WHERE grants::text LIKE '%"!%';
