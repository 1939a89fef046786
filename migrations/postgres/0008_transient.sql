-- Transient submissions, whose tokens nobody is told, have tables of their own. These are unlogged:
-- their changes stay out of the write-ahead log, and a crash or a failover empties them. A later
-- migration that changes a column of the ordinary tables must change it here too.

-- Ids come from the sequence of the ordinary submissions, since a caller's jobs start in their order.
CREATE UNLOGGED TABLE gavel.transient_submissions (
    LIKE gavel.submissions INCLUDING ALL EXCLUDING IDENTITY EXCLUDING INDEXES,
    PRIMARY KEY (id),
    UNIQUE (token)
);
ALTER TABLE gavel.transient_submissions ALTER id SET DEFAULT nextval('gavel.submissions_id_seq');

-- `problem_version` is no foreign key here, because locking the version's row would be logged.
CREATE UNLOGGED TABLE gavel.transient_jobs (
    LIKE gavel.jobs INCLUDING ALL EXCLUDING INDEXES,
    PRIMARY KEY (id),
    UNIQUE (token),
    FOREIGN KEY (id) REFERENCES gavel.transient_submissions ON DELETE CASCADE
);
CREATE INDEX transient_jobs_by_caller ON gavel.transient_jobs (caller);

CREATE UNLOGGED TABLE gavel.transient_results (
    LIKE gavel.results INCLUDING ALL EXCLUDING INDEXES,
    PRIMARY KEY (id),
    FOREIGN KEY (id) REFERENCES gavel.transient_submissions ON DELETE CASCADE
);

-- The tables are vacuumed early and keep their empty pages, since a new page is written to disk
-- and a page that is used again need not be. They are never analysed, which would log samples of
-- their texts. `vacuum_truncate` needs PostgreSQL 12.
DO $$
DECLARE
    name text;
BEGIN
    FOREACH name IN ARRAY '{transient_submissions, transient_jobs, transient_results}'::text[] LOOP
        EXECUTE format('ALTER TABLE gavel.%I SET (autovacuum_vacuum_scale_factor = 0,
            autovacuum_vacuum_threshold = 1000, autovacuum_analyze_threshold = 2147483647)', name);
        IF current_setting('server_version_num')::integer >= 120000 THEN
            EXECUTE format('ALTER TABLE gavel.%I SET (vacuum_truncate = off,
                toast.vacuum_truncate = off)', name);
        END IF;
    END LOOP;
END $$;

CREATE FUNCTION gavel.end_transient_job() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM gavel.transient_jobs WHERE id = NEW.id;
    RETURN NULL;
END $$;
CREATE TRIGGER end_job AFTER INSERT ON gavel.transient_results
FOR EACH ROW EXECUTE FUNCTION gavel.end_transient_job();

-- Both kinds of job count towards the queue's length, and towards their caller's cap.
CREATE TRIGGER count_accepted AFTER INSERT ON gavel.transient_jobs FOR EACH ROW
WHEN (NEW.worker IS NULL) EXECUTE FUNCTION gavel.count_job('gavel.queue_entries');
CREATE TRIGGER count_returned AFTER UPDATE OF worker ON gavel.transient_jobs FOR EACH ROW
WHEN (OLD.worker IS NOT NULL AND NEW.worker IS NULL)
EXECUTE FUNCTION gavel.count_job('gavel.queue_entries');
CREATE TRIGGER count_claimed AFTER UPDATE OF worker ON gavel.transient_jobs FOR EACH ROW
WHEN (OLD.worker IS NULL AND NEW.worker IS NOT NULL)
EXECUTE FUNCTION gavel.count_job('gavel.queue_exits');
CREATE TRIGGER count_removed AFTER DELETE ON gavel.transient_jobs FOR EACH ROW
WHEN (OLD.worker IS NULL) EXECUTE FUNCTION gavel.count_job('gavel.queue_exits');

CREATE OR REPLACE FUNCTION gavel.unfinished(text) RETURNS bigint LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off AS $$
BEGIN
    RETURN (SELECT count(*) FROM gavel.jobs WHERE caller = $1)
        + (SELECT count(*) FROM gavel.transient_jobs WHERE caller = $1);
END $$;

CREATE OR REPLACE FUNCTION gavel.correct_queue_length() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    entries_before bigint := last_value FROM gavel.queue_entries;
    exits_before bigint := last_value FROM gavel.queue_exits;
    writers text[];
    waiting bigint;
BEGIN
    -- The changes that the sequences have counted so far must end before the jobs are counted.
    FOR try IN 1..100 LOOP
        SELECT array_agg(virtualtransaction) INTO writers FROM pg_locks
        WHERE relation IN ('gavel.jobs'::regclass, 'gavel.transient_jobs'::regclass)
            AND mode = 'RowExclusiveLock' AND (try = 1 OR virtualtransaction = ANY(writers));
        EXIT WHEN writers IS NULL;
        PERFORM pg_sleep(0.005);
    END LOOP;
    IF writers IS NOT NULL THEN
        RETURN;
    END IF;

    -- This count may or may not include each later change, which gives it a most and a least.
    waiting := (SELECT count(*) FROM gavel.jobs WHERE worker IS NULL)
        + (SELECT count(*) FROM gavel.transient_jobs WHERE worker IS NULL);
    PERFORM nextval('gavel.queue_entries') FROM generate_series(
        1, waiting - ((SELECT last_value FROM gavel.queue_entries) - exits_before));
    PERFORM nextval('gavel.queue_exits') FROM generate_series(
        1, (entries_before - (SELECT last_value FROM gavel.queue_exits)) - waiting);
END $$;
