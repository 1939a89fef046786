-- Instants are milliseconds since the Unix epoch, by the database's clock.
CREATE FUNCTION gavel.now() RETURNS bigint LANGUAGE sql STABLE
AS $$ SELECT floor(extract(epoch FROM statement_timestamp()) * 1000)::bigint $$;

-- What was asked. A row is written once; only `expires_at` ever changes.
CREATE TABLE gavel.submissions (
    id                bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    token             uuid NOT NULL UNIQUE,
    language          bigint NOT NULL,
    created_at        bigint NOT NULL,
    -- From then on it is hidden, and it is removed once its job and its callback are done.
    expires_at        bigint,
    options           text NOT NULL,
    callback_url      bytea,
    callback_receiver text,
    callback_private  boolean NOT NULL,
    source            bytea,
    expected_output   bytea,
    archive           bytea,
    stdin             bytea
);
CREATE INDEX submissions_by_age ON gavel.submissions (created_at, id);
CREATE INDEX submissions_by_expiry ON gavel.submissions (expires_at) WHERE expires_at IS NOT NULL;

-- The submissions that have no result yet. It stays small however long the history grows.
CREATE TABLE gavel.jobs (
    id          bigint PRIMARY KEY REFERENCES gavel.submissions ON DELETE CASCADE,
    token       uuid NOT NULL UNIQUE,
    language    bigint NOT NULL,
    caller      text NOT NULL,
    queued_at   bigint NOT NULL DEFAULT gavel.now(),
    attempt     bigint NOT NULL DEFAULT 0,
    -- Workers that died, and sandboxes that failed, while running it.
    deaths      bigint NOT NULL DEFAULT 0,
    faults      bigint NOT NULL DEFAULT 0,
    -- The lease. A waiting job has none.
    worker      text,
    started_at  bigint,
    lease_until bigint,
    -- Whether the job would be blamed if its worker died now.
    suspect     boolean NOT NULL DEFAULT false
) WITH (fillfactor = 70, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);

CREATE TABLE gavel.results (
    id               bigint PRIMARY KEY REFERENCES gavel.submissions ON DELETE CASCADE,
    started_at       bigint,
    finished_at      bigint,
    status           bigint NOT NULL,
    verdict          text NOT NULL,
    exit_code        bigint,
    exit_signal      bigint,
    cpu_nanos        bigint,
    wall_nanos       bigint,
    memory_kb        bigint,
    language_version text,
    message          bytea,
    compile_output   bytea NOT NULL,
    stderr           bytea NOT NULL,
    stdout           bytea NOT NULL
);

-- Results that have yet to reach their receiver.
CREATE TABLE gavel.callbacks (
    id       bigint PRIMARY KEY REFERENCES gavel.submissions ON DELETE CASCADE,
    token    uuid NOT NULL UNIQUE,
    receiver text NOT NULL,
    failures bigint NOT NULL DEFAULT 0,
    due_at   bigint NOT NULL
);
CREATE INDEX callbacks_by_due ON gavel.callbacks (due_at);

CREATE TABLE gavel.idempotency_keys (
    caller      text NOT NULL,
    key         bytea NOT NULL,
    fingerprint bytea NOT NULL,
    tokens      text NOT NULL,
    expires_at  bigint NOT NULL,
    PRIMARY KEY (caller, key)
);
CREATE INDEX idempotency_keys_by_expiry ON gavel.idempotency_keys (expires_at);

CREATE TABLE gavel.workers (
    id          text PRIMARY KEY,
    name        text NOT NULL,
    slots       bigint NOT NULL,
    sandbox     text NOT NULL,
    warm        boolean NOT NULL,
    draining    boolean NOT NULL,
    languages   text NOT NULL,
    started_at  bigint NOT NULL,
    alive_until bigint NOT NULL
);

-- The number of submissions, spread over rows so that commits do not wait for one another.
CREATE TABLE gavel.tally (shard integer PRIMARY KEY, submissions bigint NOT NULL);

CREATE FUNCTION gavel.keep_tally() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO gavel.tally AS tally
    SELECT pg_backend_pid() % 64, count(*) * TG_ARGV[0]::bigint FROM changed HAVING count(*) > 0
    ON CONFLICT (shard) DO UPDATE SET submissions = tally.submissions + excluded.submissions;
    RETURN NULL;
END $$;
CREATE TRIGGER tally_inserts AFTER INSERT ON gavel.submissions REFERENCING NEW TABLE AS changed
FOR EACH STATEMENT EXECUTE FUNCTION gavel.keep_tally('1');
CREATE TRIGGER tally_deletes AFTER DELETE ON gavel.submissions REFERENCING OLD TABLE AS changed
FOR EACH STATEMENT EXECUTE FUNCTION gavel.keep_tally('-1');

-- A result ends its job and records its callback, all in the one statement that stores it.
CREATE FUNCTION gavel.end_job() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM gavel.jobs WHERE id = NEW.id;
    IF FOUND THEN
        INSERT INTO gavel.callbacks (id, token, receiver, due_at)
        SELECT id, token, callback_receiver, gavel.now() FROM gavel.submissions
        WHERE id = NEW.id AND callback_receiver IS NOT NULL;
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER end_job AFTER INSERT ON gavel.results FOR EACH ROW EXECUTE FUNCTION gavel.end_job();

-- What admitting a batch depends on, read under locks that last until the batch is committed.
-- Each statement in a function sees what was committed while it waited for a lock; a plain query
-- would not.
CREATE FUNCTION gavel.admission(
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
        SELECT count(*) INTO unfinished FROM gavel.jobs WHERE caller = batch_caller;
    END IF;

    -- Inserts take turns only near the cap: when one such batch from every connection would pass it.
    SELECT count(*) INTO waiting FROM gavel.jobs WHERE worker IS NULL;
    IF waiting + batch_size <= max_waiting
        AND waiting + batch_size * current_setting('max_connections')::bigint > max_waiting
    THEN
        PERFORM pg_advisory_xact_lock(hashtext('gavel.queue'), 0);
        SELECT count(*) INTO waiting FROM gavel.jobs WHERE worker IS NULL;
    END IF;
END $$;
