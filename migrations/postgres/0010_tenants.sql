-- A deleted tenant keeps its row without a name. Its id is then never used again, and the sweep
-- knows what to remove. Durations are in milliseconds, and a null setting is unset.
CREATE TABLE gavel.tenants (
    id                      bigint PRIMARY KEY,
    name                    text COLLATE "C" UNIQUE,
    created_at              bigint NOT NULL,
    max_unfinished          bigint,
    requests_per_minute     bigint,
    cpu_time_per_day        bigint,
    retention               bigint,
    allow_private_callbacks boolean,
    -- A null secret stands for the workers' CALLBACKS_SECRET. Only the default tenant has one.
    callback_secret         text,
    previous_secret         text,
    previous_secret_until   bigint NOT NULL DEFAULT 0,
    -- Until then, a server is storing a rejudge for this tenant.
    rejudge_lease           bigint NOT NULL DEFAULT 0
);
INSERT INTO gavel.tenants (id, name, created_at) VALUES (0, 'default', gavel.now());

-- A key is stored only as its SHA-256.
CREATE TABLE gavel.api_keys (
    id         text PRIMARY KEY,
    tenant     bigint NOT NULL REFERENCES gavel.tenants,
    digest     bytea NOT NULL,
    role       text NOT NULL,
    created_at bigint NOT NULL
);
CREATE INDEX api_keys_by_tenant ON gavel.api_keys (tenant);

-- This has one row. Each change of a tenant or a key locks it first and gives it a new revision,
-- which is all that servers need to watch. The first key sets `needs_key`.
CREATE TABLE gavel.access (revision text NOT NULL, needs_key boolean NOT NULL);
INSERT INTO gavel.access VALUES ('', false);

CREATE TABLE gavel.daily_usage (
    tenant       bigint NOT NULL,
    -- Since the Unix epoch.
    day          bigint NOT NULL,
    submissions  bigint NOT NULL,
    cpu_micros   bigint NOT NULL,
    stored_bytes bigint NOT NULL,
    PRIMARY KEY (tenant, day)
);

-- The moment, in microseconds, at which a tenant's whole allowance of requests is back.
CREATE UNLOGGED TABLE gavel.request_rates (tenant bigint PRIMARY KEY, restored_at bigint NOT NULL);

-- All that was stored belongs to the default tenant. These columns are no foreign keys, since each
-- submission would then lock its tenant's row.
ALTER TABLE gavel.submissions ADD tenant bigint NOT NULL DEFAULT 0;
ALTER TABLE gavel.transient_submissions ADD tenant bigint NOT NULL DEFAULT 0;
ALTER TABLE gavel.jobs ADD tenant bigint NOT NULL DEFAULT 0;
ALTER TABLE gavel.transient_jobs ADD tenant bigint NOT NULL DEFAULT 0;
ALTER TABLE gavel.problem_versions ADD tenant bigint NOT NULL DEFAULT 0;
ALTER TABLE gavel.activity ADD tenant bigint NOT NULL DEFAULT 0,
    DROP CONSTRAINT activity_pkey, ADD PRIMARY KEY (tenant, minute, verdict);

ALTER TABLE gavel.problems ADD tenant bigint NOT NULL DEFAULT 0, ADD size bigint NOT NULL DEFAULT 0,
    ALTER id TYPE text COLLATE "C", DROP CONSTRAINT problems_pkey, ADD PRIMARY KEY (tenant, id);
UPDATE gavel.problems SET size = (
    SELECT coalesce(sum(blobs.size), 0) FROM gavel.problem_blobs JOIN gavel.blobs USING (digest)
    WHERE problem_blobs.version = problems.version);

-- A result repeats its submission's tenant and age, for the index below. Gavel fills in the scores
-- of stored problems' submissions after this script.
ALTER TABLE gavel.results ADD tenant bigint NOT NULL DEFAULT 0,
    ADD created_at bigint NOT NULL DEFAULT 0, ADD score float8, ADD max_score float8;
ALTER TABLE gavel.transient_results ADD tenant bigint NOT NULL DEFAULT 0,
    ADD created_at bigint NOT NULL DEFAULT 0, ADD score float8, ADD max_score float8;
UPDATE gavel.results SET created_at = s.created_at FROM gavel.submissions s WHERE s.id = results.id;

-- The next two tables repeat what a submission's `outline` says, so that it can be indexed.
CREATE TABLE gavel.labels (
    id         bigint NOT NULL REFERENCES gavel.submissions ON DELETE CASCADE,
    name       text COLLATE "C" NOT NULL,
    value      text COLLATE "C" NOT NULL,
    tenant     bigint NOT NULL,
    created_at bigint NOT NULL,
    PRIMARY KEY (id, name)
);

-- The submissions to stored problems.
CREATE TABLE gavel.solutions (
    id           bigint PRIMARY KEY REFERENCES gavel.submissions ON DELETE CASCADE,
    problem      text COLLATE "C" NOT NULL,
    tenant       bigint NOT NULL,
    created_at   bigint NOT NULL,
    -- A rejudge has the id of its original, which may be gone, and was submitted when that was.
    original     bigint,
    submitted_at bigint NOT NULL,
    -- These are copied from the result, so that a problem's scores need not read each of its results.
    verdict      text,
    score        float8,
    max_score    float8
);
CREATE INDEX solutions_by_original ON gavel.solutions (original) WHERE original IS NOT NULL;

CREATE FUNCTION gavel.copy_score() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE gavel.solutions SET verdict = NEW.verdict, score = NEW.score, max_score = NEW.max_score
    WHERE id = NEW.id;
    RETURN NULL;
END $$;
CREATE TRIGGER copy_score AFTER INSERT ON gavel.results FOR EACH ROW
EXECUTE FUNCTION gavel.copy_score();

CREATE FUNCTION gavel.index_outline() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    outline jsonb := NEW.outline;
BEGIN
    IF outline ? 'labels' THEN
        INSERT INTO gavel.labels SELECT NEW.id, key, value, NEW.tenant, NEW.created_at
        FROM jsonb_each_text(outline -> 'labels');
    END IF;
    IF outline ? 'problem' THEN
        INSERT INTO gavel.solutions (id, problem, tenant, created_at, original, submitted_at) VALUES (
            NEW.id, outline ->> 'problem', NEW.tenant, NEW.created_at,
            (outline #>> '{original,id}')::bigint,
            coalesce((outline #>> '{original,submitted_at}')::bigint, NEW.created_at));
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER index_outline AFTER INSERT ON gavel.submissions FOR EACH ROW
WHEN (NEW.outline IS NOT NULL) EXECUTE FUNCTION gavel.index_outline();

-- Each filter of the list has an index that gives its matches in the list's order.
DROP INDEX gavel.submissions_by_age;
CREATE INDEX submissions_by_age ON gavel.submissions (tenant, created_at, id);
CREATE INDEX submissions_by_language ON gavel.submissions (tenant, language, created_at, id);
CREATE INDEX results_by_verdict ON gavel.results (tenant, verdict, created_at, id);
CREATE INDEX labels_by_value ON gavel.labels (tenant, name, value, created_at, id);
CREATE INDEX solutions_by_problem ON gavel.solutions (tenant, problem, created_at, id);

-- The tally is now by tenant, and has the bytes of the texts too.
ALTER TABLE gavel.tally ADD tenant bigint NOT NULL DEFAULT 0, ADD bytes bigint NOT NULL DEFAULT 0;

CREATE OR REPLACE FUNCTION gavel.keep_tally() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO gavel.tally SELECT count(*) * TG_ARGV[0]::bigint, tenant, TG_ARGV[0]::bigint * sum(
        0::bigint + coalesce(octet_length(source), 0) + coalesce(octet_length(stdin), 0)
        + coalesce(octet_length(expected_output), 0) + coalesce(octet_length(archive), 0)
        + coalesce(octet_length(extras), 0))
    FROM changed GROUP BY tenant;
    RETURN NULL;
END $$;

CREATE FUNCTION gavel.keep_tally_of_results() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO gavel.tally SELECT 0, tenant, TG_ARGV[0]::bigint * sum(
        0::bigint + octet_length(stdout) + octet_length(stderr) + octet_length(compile_output)
        + coalesce(octet_length(tests), 0) + coalesce(octet_length(artifacts), 0))
    FROM changed GROUP BY tenant;
    RETURN NULL;
END $$;
CREATE TRIGGER tally_inserts AFTER INSERT ON gavel.results REFERENCING NEW TABLE AS changed
FOR EACH STATEMENT EXECUTE FUNCTION gavel.keep_tally_of_results('1');
CREATE TRIGGER tally_deletes AFTER DELETE ON gavel.results REFERENCING OLD TABLE AS changed
FOR EACH STATEMENT EXECUTE FUNCTION gavel.keep_tally_of_results('-1');

INSERT INTO gavel.tally SELECT 0, 0, coalesce(sum(0::bigint
        + coalesce(octet_length(source), 0) + coalesce(octet_length(stdin), 0)
        + coalesce(octet_length(expected_output), 0) + coalesce(octet_length(archive), 0)
        + coalesce(octet_length(extras), 0)), 0) FROM gavel.submissions;
INSERT INTO gavel.tally SELECT 0, 0, coalesce(sum(0::bigint
        + octet_length(stdout) + octet_length(stderr) + octet_length(compile_output)
        + coalesce(octet_length(tests), 0) + coalesce(octet_length(artifacts), 0)), 0) FROM gavel.results;

CREATE OR REPLACE FUNCTION gavel.correct_counts() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF pg_try_advisory_xact_lock(hashtext('gavel.counts'), 0) THEN
        PERFORM set_config('synchronous_commit', 'off', true), gavel.correct_queue_length();
        WITH changes AS (
            DELETE FROM gavel.tally
            WHERE tenant IN (SELECT tenant FROM gavel.tally GROUP BY tenant HAVING count(*) > 1)
            RETURNING *)
        INSERT INTO gavel.tally
        SELECT sum(submissions), tenant, sum(bytes) FROM changes GROUP BY tenant;
    END IF;
END $$;

-- The jobs of the caller `rejudge` do not count towards the queue's length or their tenant's cap,
-- so that thousands of them keep no new submission out. They are never transient.
DROP TRIGGER count_accepted ON gavel.jobs;
DROP TRIGGER count_returned ON gavel.jobs;
DROP TRIGGER count_claimed ON gavel.jobs;
DROP TRIGGER count_removed ON gavel.jobs;
CREATE TRIGGER count_accepted AFTER INSERT ON gavel.jobs FOR EACH ROW
WHEN (NEW.worker IS NULL AND NEW.caller <> 'rejudge')
EXECUTE FUNCTION gavel.count_job('gavel.queue_entries');
CREATE TRIGGER count_returned AFTER UPDATE OF worker ON gavel.jobs FOR EACH ROW
WHEN (OLD.worker IS NOT NULL AND NEW.worker IS NULL AND NEW.caller <> 'rejudge')
EXECUTE FUNCTION gavel.count_job('gavel.queue_entries');
CREATE TRIGGER count_claimed AFTER UPDATE OF worker ON gavel.jobs FOR EACH ROW
WHEN (OLD.worker IS NULL AND NEW.worker IS NOT NULL AND NEW.caller <> 'rejudge')
EXECUTE FUNCTION gavel.count_job('gavel.queue_exits');
CREATE TRIGGER count_removed AFTER DELETE ON gavel.jobs FOR EACH ROW
WHEN (OLD.worker IS NULL AND OLD.caller <> 'rejudge')
EXECUTE FUNCTION gavel.count_job('gavel.queue_exits');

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
    waiting := (SELECT count(*) FROM gavel.jobs WHERE worker IS NULL AND caller <> 'rejudge')
        + (SELECT count(*) FROM gavel.transient_jobs WHERE worker IS NULL);
    PERFORM nextval('gavel.queue_entries') FROM generate_series(
        1, waiting - ((SELECT last_value FROM gavel.queue_entries) - exits_before));
    PERFORM nextval('gavel.queue_exits') FROM generate_series(
        1, (entries_before - (SELECT last_value FROM gavel.queue_exits)) - waiting);
END $$;

DROP INDEX gavel.jobs_by_caller, gavel.transient_jobs_by_caller;
CREATE INDEX jobs_by_caller ON gavel.jobs (tenant, caller);
CREATE INDEX transient_jobs_by_caller ON gavel.transient_jobs (tenant, caller);

DROP FUNCTION gavel.admission, gavel.unfinished;
CREATE FUNCTION gavel.unfinished(bigint, text) RETURNS bigint LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off AS $$
BEGIN
    RETURN (SELECT count(*) FROM gavel.jobs WHERE tenant = $1 AND caller = $2)
        + (SELECT count(*) FROM gavel.transient_jobs WHERE tenant = $1 AND caller = $2);
END $$;

-- The two ranges let the index skip the rejudges.
CREATE FUNCTION gavel.unfinished(bigint) RETURNS bigint LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off AS $$
BEGIN
    RETURN (SELECT count(*) FROM gavel.jobs WHERE tenant = $1 AND caller < 'rejudge')
        + (SELECT count(*) FROM gavel.jobs WHERE tenant = $1 AND caller > 'rejudge')
        + (SELECT count(*) FROM gavel.transient_jobs WHERE tenant = $1);
END $$;

-- A figure that no cap needs is not read, and is zero.
CREATE FUNCTION gavel.admission(
    batch_tenant bigint, batch_caller text, batch_size bigint, batch_key bytea, max_waiting bigint,
    max_per_caller bigint, max_per_tenant bigint, max_cpu_micros bigint,
    OUT waiting bigint, OUT of_caller bigint, OUT of_tenant bigint, OUT cpu_micros bigint,
    OUT known_fingerprint bytea, OUT known_tokens text
) LANGUAGE plpgsql AS $$
BEGIN
    IF batch_key IS NOT NULL THEN
        PERFORM pg_advisory_xact_lock(hashtext('gavel.key'), hashtext(encode(batch_key, 'hex')));
        SELECT fingerprint, tokens INTO known_fingerprint, known_tokens FROM gavel.idempotency_keys
        WHERE caller = batch_caller AND key = batch_key AND expires_at > gavel.now();
    END IF;

    of_caller := 0;
    IF max_per_caller IS NOT NULL THEN
        PERFORM pg_advisory_xact_lock(hashtext('gavel.caller'), hashtext(batch_caller));
        of_caller := gavel.unfinished(batch_tenant, batch_caller);
    END IF;

    of_tenant := 0;
    IF max_per_tenant IS NOT NULL THEN
        PERFORM pg_advisory_xact_lock(hashtext('gavel.tenant'), batch_tenant::integer);
        of_tenant := gavel.unfinished(batch_tenant);
    END IF;

    cpu_micros := 0;
    IF max_cpu_micros IS NOT NULL THEN
        cpu_micros := coalesce((SELECT used.cpu_micros FROM gavel.daily_usage used
            WHERE tenant = batch_tenant AND day = gavel.now() / 86400000), 0);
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
