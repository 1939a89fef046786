-- The same changes as in ../postgres, where they are explained.

CREATE TABLE tenants (
    id                      INTEGER PRIMARY KEY,
    name                    TEXT UNIQUE,
    created_at              INTEGER NOT NULL,
    max_unfinished          INTEGER,
    requests_per_minute     INTEGER,
    cpu_time_per_day        INTEGER,
    retention               INTEGER,
    allow_private_callbacks INTEGER,
    callback_secret         TEXT,
    previous_secret         TEXT,
    previous_secret_until   INTEGER NOT NULL DEFAULT 0,
    rejudge_lease           INTEGER NOT NULL DEFAULT 0
) STRICT;
INSERT INTO tenants (id, name, created_at) SELECT 0, 'default', now FROM clock;

CREATE TABLE api_keys (
    id         TEXT PRIMARY KEY,
    tenant     INTEGER NOT NULL REFERENCES tenants,
    digest     BLOB NOT NULL,
    role       TEXT NOT NULL,
    created_at INTEGER NOT NULL
) STRICT;
CREATE INDEX api_keys_by_tenant ON api_keys (tenant);

CREATE TABLE access (revision TEXT NOT NULL, needs_key INTEGER NOT NULL) STRICT;
INSERT INTO access VALUES ('', 0);

CREATE TABLE daily_usage (
    tenant       INTEGER NOT NULL,
    day          INTEGER NOT NULL,
    submissions  INTEGER NOT NULL,
    cpu_micros   INTEGER NOT NULL,
    stored_bytes INTEGER NOT NULL,
    PRIMARY KEY (tenant, day)
) STRICT, WITHOUT ROWID;

CREATE TABLE request_rates (tenant INTEGER PRIMARY KEY, restored_at INTEGER NOT NULL) STRICT;

ALTER TABLE submissions ADD tenant INTEGER NOT NULL DEFAULT 0;
ALTER TABLE jobs ADD tenant INTEGER NOT NULL DEFAULT 0;
ALTER TABLE problem_versions ADD tenant INTEGER NOT NULL DEFAULT 0;

-- SQLite cannot change a primary key, so these two tables are copied.
ALTER TABLE activity RENAME TO old_activity;
CREATE TABLE activity (
    minute  INTEGER NOT NULL,
    verdict TEXT NOT NULL,
    runs    INTEGER NOT NULL,
    tenant  INTEGER NOT NULL,
    PRIMARY KEY (tenant, minute, verdict)
) STRICT;
INSERT INTO activity SELECT minute, verdict, runs, 0 FROM old_activity;
DROP TABLE old_activity;

ALTER TABLE problems RENAME TO old_problems;
CREATE TABLE problems (
    id      TEXT NOT NULL,
    version TEXT NOT NULL UNIQUE REFERENCES problem_versions,
    tenant  INTEGER NOT NULL,
    size    INTEGER NOT NULL,
    PRIMARY KEY (tenant, id)
) STRICT;
INSERT INTO problems SELECT id, version, 0, (
    SELECT coalesce(sum(size), 0) FROM problem_blobs JOIN blobs USING (digest)
    WHERE problem_blobs.version = old_problems.version) FROM old_problems;
DROP TABLE old_problems;

ALTER TABLE results ADD tenant INTEGER NOT NULL DEFAULT 0;
ALTER TABLE results ADD created_at INTEGER NOT NULL DEFAULT 0;
ALTER TABLE results ADD score REAL;
ALTER TABLE results ADD max_score REAL;
UPDATE results SET created_at = (SELECT created_at FROM submissions WHERE id = results.id);

CREATE TABLE labels (
    id         INTEGER NOT NULL REFERENCES submissions ON DELETE CASCADE,
    name       TEXT NOT NULL,
    value      TEXT NOT NULL,
    tenant     INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    PRIMARY KEY (id, name)
) STRICT, WITHOUT ROWID;

CREATE TABLE solutions (
    id           INTEGER PRIMARY KEY REFERENCES submissions ON DELETE CASCADE,
    problem      TEXT NOT NULL,
    tenant       INTEGER NOT NULL,
    created_at   INTEGER NOT NULL,
    original     INTEGER,
    submitted_at INTEGER NOT NULL,
    verdict      TEXT,
    score        REAL,
    max_score    REAL
) STRICT;
CREATE INDEX solutions_by_original ON solutions (original) WHERE original IS NOT NULL;

CREATE TRIGGER copy_score AFTER INSERT ON results
BEGIN
    UPDATE solutions SET verdict = NEW.verdict, score = NEW.score, max_score = NEW.max_score
    WHERE id = NEW.id;
END;

CREATE TRIGGER index_outline AFTER INSERT ON submissions WHEN NEW.outline IS NOT NULL
BEGIN
    INSERT INTO labels SELECT NEW.id, key, value, NEW.tenant, NEW.created_at
    FROM json_each(NEW.outline, '$.labels');
    INSERT INTO solutions (id, problem, tenant, created_at, original, submitted_at)
    SELECT NEW.id, NEW.outline ->> 'problem', NEW.tenant, NEW.created_at,
        NEW.outline ->> '$.original.id',
        coalesce(NEW.outline ->> '$.original.submitted_at', NEW.created_at)
    WHERE NEW.outline ->> 'problem' IS NOT NULL;
END;

-- An index ends with the row's id by itself.
DROP INDEX submissions_by_age;
CREATE INDEX submissions_by_age ON submissions (tenant, created_at);
CREATE INDEX submissions_by_language ON submissions (tenant, language, created_at);
CREATE INDEX results_by_verdict ON results (tenant, verdict, created_at);
CREATE INDEX labels_by_value ON labels (tenant, name, value, created_at, id);
-- This has every column, so that a problem's submissions lie together in a few pages.
CREATE INDEX solutions_by_problem ON solutions
    (tenant, problem, created_at, id, original, submitted_at, verdict, score, max_score);

-- The tally has a row for each tenant that has stored anything, so the queue's length moves out.
DROP TRIGGER tally_inserts;
DROP TRIGGER tally_deletes;
DROP TRIGGER count_accepted;
DROP TRIGGER count_claimed_or_returned;
DROP TRIGGER count_removed;
DROP VIEW queue_length;
CREATE TABLE queue_length (waiting INTEGER NOT NULL) STRICT;
INSERT INTO queue_length SELECT waiting FROM tally;
DROP TABLE tally;

CREATE TABLE tally (
    tenant      INTEGER PRIMARY KEY,
    submissions INTEGER NOT NULL,
    bytes       INTEGER NOT NULL
) STRICT;
INSERT INTO tally SELECT 0, count(*), coalesce(sum(
        coalesce(length(source), 0) + coalesce(length(stdin), 0)
        + coalesce(length(expected_output), 0) + coalesce(length(archive), 0)
        + coalesce(length(CAST(extras AS BLOB)), 0)), 0) FROM submissions;
UPDATE tally SET bytes = bytes + (SELECT coalesce(sum(
        length(stdout) + length(stderr) + length(compile_output)
        + coalesce(length(CAST(tests AS BLOB)), 0)
        + coalesce(length(CAST(artifacts AS BLOB)), 0)), 0) FROM results);

-- These do without `octet_length`, so that an operator's older `sqlite3` can still change the rows.
CREATE TRIGGER tally_inserts AFTER INSERT ON submissions
BEGIN
    INSERT INTO tally VALUES (NEW.tenant, 1,
        coalesce(length(NEW.source), 0) + coalesce(length(NEW.stdin), 0)
        + coalesce(length(NEW.expected_output), 0) + coalesce(length(NEW.archive), 0)
        + coalesce(length(CAST(NEW.extras AS BLOB)), 0))
    ON CONFLICT (tenant) DO UPDATE SET submissions = submissions + 1, bytes = bytes + excluded.bytes;
END;

CREATE TRIGGER tally_deletes AFTER DELETE ON submissions
BEGIN
    UPDATE tally SET submissions = submissions - 1, bytes = bytes - (
        coalesce(length(OLD.source), 0) + coalesce(length(OLD.stdin), 0)
        + coalesce(length(OLD.expected_output), 0) + coalesce(length(OLD.archive), 0)
        + coalesce(length(CAST(OLD.extras AS BLOB)), 0))
    WHERE tenant = OLD.tenant;
END;

CREATE TRIGGER tally_result_inserts AFTER INSERT ON results
BEGIN
    UPDATE tally SET bytes = bytes
        + length(NEW.stdout) + length(NEW.stderr) + length(NEW.compile_output)
        + coalesce(length(CAST(NEW.tests AS BLOB)), 0)
        + coalesce(length(CAST(NEW.artifacts AS BLOB)), 0)
    WHERE tenant = NEW.tenant;
END;

CREATE TRIGGER tally_result_deletes AFTER DELETE ON results
BEGIN
    UPDATE tally SET bytes = bytes - (
        length(OLD.stdout) + length(OLD.stderr) + length(OLD.compile_output)
        + coalesce(length(CAST(OLD.tests AS BLOB)), 0)
        + coalesce(length(CAST(OLD.artifacts AS BLOB)), 0))
    WHERE tenant = OLD.tenant;
END;

CREATE TRIGGER count_accepted AFTER INSERT ON jobs
WHEN NEW.worker IS NULL AND NEW.caller <> 'rejudge'
BEGIN
    UPDATE queue_length SET waiting = waiting + 1;
END;

CREATE TRIGGER count_claimed_or_returned AFTER UPDATE OF worker ON jobs
WHEN (OLD.worker IS NULL) <> (NEW.worker IS NULL) AND NEW.caller <> 'rejudge'
BEGIN
    UPDATE queue_length SET waiting = waiting + iif(NEW.worker IS NULL, 1, -1);
END;

CREATE TRIGGER count_removed AFTER DELETE ON jobs
WHEN OLD.worker IS NULL AND OLD.caller <> 'rejudge'
BEGIN
    UPDATE queue_length SET waiting = waiting - 1;
END;

DROP INDEX jobs_by_caller;
CREATE INDEX jobs_by_caller ON jobs (tenant, caller);
