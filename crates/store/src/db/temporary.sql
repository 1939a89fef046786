-- The tables of transient submissions on SQLite. They have the columns of the file's tables, which
-- the migrations explain. Nothing here outlasts the process, so this script may be changed freely.

CREATE TABLE submissions (
    id                INTEGER PRIMARY KEY,
    token             TEXT NOT NULL UNIQUE,
    language          INTEGER NOT NULL,
    created_at        INTEGER NOT NULL,
    expires_at        INTEGER,
    tenant            INTEGER NOT NULL,
    outline           TEXT,
    options           TEXT NOT NULL,
    callback_url      BLOB,
    callback_receiver TEXT,
    callback_private  INTEGER NOT NULL,
    source            BLOB,
    expected_output   BLOB,
    archive           BLOB,
    stdin             BLOB,
    extras            TEXT
) STRICT;
CREATE INDEX submissions_by_expiry ON submissions (expires_at);

CREATE TABLE jobs (
    id              INTEGER PRIMARY KEY REFERENCES submissions ON DELETE CASCADE,
    token           TEXT NOT NULL UNIQUE,
    language        INTEGER NOT NULL,
    tenant          INTEGER NOT NULL,
    caller          TEXT NOT NULL,
    queued_at       INTEGER NOT NULL DEFAULT (CAST(unixepoch('subsec') * 1000 AS INTEGER)),
    attempt         INTEGER NOT NULL DEFAULT 0,
    deaths          INTEGER NOT NULL DEFAULT 0,
    faults          INTEGER NOT NULL DEFAULT 0,
    worker          TEXT,
    started_at      INTEGER,
    lease_until     INTEGER,
    suspect         INTEGER NOT NULL DEFAULT 0,
    problem_version TEXT,
    needs           TEXT
) STRICT;
CREATE INDEX jobs_by_caller ON jobs (tenant, caller);

CREATE TABLE results (
    id               INTEGER PRIMARY KEY REFERENCES submissions ON DELETE CASCADE,
    tenant           INTEGER NOT NULL,
    created_at       INTEGER NOT NULL,
    score            REAL,
    max_score        REAL,
    started_at       INTEGER,
    finished_at      INTEGER,
    verdict          TEXT NOT NULL,
    ending           INTEGER NOT NULL,
    ending_number    INTEGER,
    concealed        INTEGER NOT NULL,
    cpu_nanos        INTEGER,
    wall_nanos       INTEGER,
    memory_kb        INTEGER,
    language_version TEXT,
    message          BLOB,
    details          TEXT,
    compile_output   BLOB NOT NULL,
    stderr           BLOB NOT NULL,
    stdout           BLOB NOT NULL,
    tests            TEXT,
    artifacts        TEXT
) STRICT;

CREATE TRIGGER end_job AFTER INSERT ON results
BEGIN
    DELETE FROM jobs WHERE id = NEW.id;
END;

CREATE TABLE queue_length (waiting INTEGER NOT NULL) STRICT;
INSERT INTO queue_length VALUES (0);

CREATE TRIGGER count_accepted AFTER INSERT ON jobs
BEGIN
    UPDATE queue_length SET waiting = waiting + 1;
END;

CREATE TRIGGER count_claimed_or_returned AFTER UPDATE OF worker ON jobs
WHEN (OLD.worker IS NULL) <> (NEW.worker IS NULL)
BEGIN
    UPDATE queue_length SET waiting = waiting + iif(NEW.worker IS NULL, 1, -1);
END;

CREATE TRIGGER count_removed AFTER DELETE ON jobs WHEN OLD.worker IS NULL
BEGIN
    UPDATE queue_length SET waiting = waiting - 1;
END;
