-- +goose Up

ALTER TABLE audit ADD address text NOT NULL DEFAULT ''; -- of the client whose request caused the entry

-- Ids are handed out in order, since their sequence has CACHE 1, but transactions commit in any order. So before a transaction takes
-- its first id, it announces its floor: the highest id that it can see, which is below all that it will get. The announcement is a
-- shared advisory lock, which blocks nobody, shows in pg_locks at once, and is released only after the commit has become visible.
-- The lock's key has 0x746D ("tm") in its top 16 bits, and the floor in the rest.
-- +goose StatementBegin
CREATE FUNCTION announce_audit_floor() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    -- A lock for each of a transaction's entries could fill the server's lock table.
    IF current_setting('tidemark.audit_floor_announced', true) = 'yes' THEN
        RETURN NULL;
    END IF;
    PERFORM pg_advisory_xact_lock_shared((x'746D'::bigint << 48) | (SELECT coalesce(max(id), 0) FROM audit));
    SET LOCAL tidemark.audit_floor_announced = 'yes';

    -- An asynchronous commit can be read and then lost in a crash, after which its ids may be handed out again.
    SET LOCAL synchronous_commit TO DEFAULT;
    IF current_setting('synchronous_commit') = 'off' THEN
        SET LOCAL synchronous_commit = on;
    END IF;
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER announce_floor BEFORE INSERT ON audit FOR EACH STATEMENT EXECUTE FUNCTION announce_audit_floor();

-- The floors of the transactions that are appending entries now.
CREATE VIEW audit_floors AS
SELECT ((classid::bigint & 65535) << 32) | objid::bigint AS floor FROM pg_locks
WHERE locktype = 'advisory' AND mode = 'ShareLock' AND objsubid = 1 AND classid::bigint >> 16 = x'746D'::bigint
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database());
