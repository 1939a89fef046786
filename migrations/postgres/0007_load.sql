-- The memory that a worker's runs share. Workers of earlier releases took any job.
ALTER TABLE gavel.workers ADD memory_kb bigint NOT NULL DEFAULT 9223372036854775807;

-- The queue's length is the difference of two sequences, so that admission reads no job. A row that
-- counted would make commits wait for one another, and while a backup runs, each change would have
-- to walk past all of that row's earlier versions.
CREATE SEQUENCE gavel.queue_entries;
CREATE SEQUENCE gavel.queue_exits;
SELECT setval('gavel.queue_exits', 1), setval('gavel.queue_entries', count(*) + 1)
FROM gavel.jobs WHERE worker IS NULL;

CREATE VIEW gavel.queue_length AS
SELECT greatest(entries.last_value - exits.last_value, 0) AS waiting
FROM gavel.queue_exits exits, gavel.queue_entries entries;

CREATE FUNCTION gavel.count_job() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM nextval(TG_ARGV[0]::regclass);
    RETURN NULL;
END $$;
CREATE TRIGGER count_accepted AFTER INSERT ON gavel.jobs FOR EACH ROW
WHEN (NEW.worker IS NULL) EXECUTE FUNCTION gavel.count_job('gavel.queue_entries');
CREATE TRIGGER count_returned AFTER UPDATE OF worker ON gavel.jobs FOR EACH ROW
WHEN (OLD.worker IS NOT NULL AND NEW.worker IS NULL)
EXECUTE FUNCTION gavel.count_job('gavel.queue_entries');
CREATE TRIGGER count_claimed AFTER UPDATE OF worker ON gavel.jobs FOR EACH ROW
WHEN (OLD.worker IS NULL AND NEW.worker IS NOT NULL)
EXECUTE FUNCTION gavel.count_job('gavel.queue_exits');
CREATE TRIGGER count_removed AFTER DELETE ON gavel.jobs FOR EACH ROW
WHEN (OLD.worker IS NULL) EXECUTE FUNCTION gavel.count_job('gavel.queue_exits');

-- A rollback, a crash or a restore leaves the sequences wrong, and the sweep mends them with this.
-- It holds up no other transaction, and corrects only as much as is certain.
CREATE FUNCTION gavel.correct_queue_length() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    entries_before bigint := last_value FROM gavel.queue_entries;
    exits_before bigint := last_value FROM gavel.queue_exits;
    writers text[];
    waiting bigint;
BEGIN
    -- The changes that the sequences have counted so far must end before the jobs are counted.
    FOR try IN 1..100 LOOP
        SELECT array_agg(virtualtransaction) INTO writers FROM pg_locks
        WHERE relation = 'gavel.jobs'::regclass AND mode = 'RowExclusiveLock'
            AND (try = 1 OR virtualtransaction = ANY(writers));
        EXIT WHEN writers IS NULL;
        PERFORM pg_sleep(0.005);
    END LOOP;
    IF writers IS NOT NULL THEN
        RETURN;
    END IF;

    -- This count may or may not include each later change, which gives it a most and a least.
    SELECT count(*) INTO waiting FROM gavel.jobs WHERE worker IS NULL;
    PERFORM nextval('gavel.queue_entries') FROM generate_series(
        1, waiting - ((SELECT last_value FROM gavel.queue_entries) - exits_before));
    PERFORM nextval('gavel.queue_exits') FROM generate_series(
        1, (entries_before - (SELECT last_value FROM gavel.queue_exits)) - waiting);
END $$;

-- A caller's cap reads only that caller's jobs, whatever the statistics said when it was planned.
CREATE INDEX jobs_by_caller ON gavel.jobs (caller);
CREATE FUNCTION gavel.unfinished(text) RETURNS bigint LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off AS $$
BEGIN
    RETURN (SELECT count(*) FROM gavel.jobs WHERE caller = $1);
END $$;

CREATE OR REPLACE FUNCTION gavel.admission(
    batch_caller text, batch_size bigint, max_waiting bigint, max_per_caller bigint, batch_key bytea,
    OUT waiting bigint, OUT unfinished bigint, OUT known_fingerprint bytea, OUT known_tokens text
) LANGUAGE plpgsql AS $$
BEGIN
    IF batch_key IS NOT NULL THEN
        PERFORM pg_advisory_xact_lock(hashtext('gavel.key'), hashtext(encode(batch_key, 'hex')));
        SELECT fingerprint, tokens INTO known_fingerprint, known_tokens FROM gavel.idempotency_keys
        WHERE caller = batch_caller AND key = batch_key AND expires_at > gavel.now();
    END IF;

    unfinished := 0;
    IF max_per_caller IS NOT NULL THEN
        PERFORM pg_advisory_xact_lock(hashtext('gavel.caller'), hashtext(batch_caller));
        unfinished := gavel.unfinished(batch_caller);
    END IF;

    -- Inserts take turns only near the cap: when one such batch from every connection would pass it.
    SELECT queue.waiting INTO waiting FROM gavel.queue_length queue;
    IF waiting + batch_size <= max_waiting
        AND waiting + batch_size * current_setting('max_connections')::bigint > max_waiting
    THEN
        PERFORM pg_advisory_xact_lock(hashtext('gavel.queue'), 0);
        SELECT queue.waiting INTO waiting FROM gavel.queue_length queue;
    END IF;
END $$;

-- For the same reason as above, the tally of submissions gets a new row for each change. The sweep
-- adds them up into one.
ALTER TABLE gavel.tally DROP shard,
    SET (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);
CREATE OR REPLACE FUNCTION gavel.keep_tally() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO gavel.tally SELECT count(*) * TG_ARGV[0]::bigint FROM changed HAVING count(*) > 0;
    RETURN NULL;
END $$;

CREATE FUNCTION gavel.correct_counts() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF pg_try_advisory_xact_lock(hashtext('gavel.counts'), 0) THEN
        PERFORM set_config('synchronous_commit', 'off', true), gavel.correct_queue_length();
        WITH changes AS (
            DELETE FROM gavel.tally WHERE (SELECT count(*) FROM gavel.tally) > 1
            RETURNING submissions)
        INSERT INTO gavel.tally SELECT sum(submissions) FROM changes HAVING count(*) > 0;
    END IF;
END $$;

-- What tells this database from any other that shares its Redis. The random part differs between
-- servers that were made from one image, and the rest differs in a restored dump. A standby has
-- all three parts in common with its primary.
CREATE TABLE gavel.deployment (id text NOT NULL);
INSERT INTO gavel.deployment VALUES (concat_ws(' ', random(), clock_timestamp()));

CREATE FUNCTION gavel.identity() RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    identity text := concat_ws(' ', (SELECT min(id) FROM gavel.deployment),
        (SELECT oid FROM pg_database WHERE datname = current_database()));
BEGIN
    RETURN concat_ws(' ', identity, (SELECT system_identifier FROM pg_control_system()));
EXCEPTION WHEN insufficient_privilege OR undefined_function OR feature_not_supported THEN
    RETURN identity;
END $$;
