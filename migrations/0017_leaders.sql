-- +goose Up

-- Advisory locks belong to the whole database, which installs in other schemas may share. The id of one of our tables keeps ours apart.
CREATE FUNCTION lock_key(name text) RETURNS bigint LANGUAGE sql STABLE
RETURN hashtextextended('tidemark ' || name, 'accounts'::regclass::oid::bigint);

-- A floor's key has no room for that id. But a transaction that appends to our audit log also holds a lock on that table.
CREATE OR REPLACE VIEW audit_floors AS
WITH locks AS (SELECT * FROM pg_locks WHERE database = (SELECT oid FROM pg_database WHERE datname = current_database()))
SELECT ((classid::bigint & 65535) << 32) | objid::bigint AS floor FROM locks
WHERE locktype = 'advisory' AND mode = 'ShareLock' AND objsubid = 1 AND classid::bigint >> 16 = x'746D'::bigint
    AND virtualtransaction IN (SELECT virtualtransaction FROM locks WHERE relation = 'audit'::regclass AND mode = 'RowExclusiveLock');

-- Why the leader last failed to write history, for the other processes to show. It is out of date once the head has moved on.
CREATE TABLE history_failures (
    cluster text PRIMARY KEY,
    head    timestamptz, -- history_heads.read_at, at the time
    cause   text NOT NULL
);

-- Why the grants that the identity provider gave may be fewer than were meant.
ALTER TABLE accounts ADD grants_caveat text NOT NULL DEFAULT '';
CREATE OR REPLACE VIEW live_accounts AS SELECT * FROM accounts WHERE NOT disabled AND coalesce(grants_until > now(), true);
