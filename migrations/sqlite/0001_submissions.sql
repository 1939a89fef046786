-- The same tables as in ../postgres, where they are explained. SQLite reaches a column by walking
-- past those before it, so the large ones come last.

CREATE TABLE submissions (
    id                INTEGER PRIMARY KEY,
    token             TEXT NOT NULL UNIQUE,
    language          INTEGER NOT NULL,
    created_at        INTEGER NOT NULL,
    expires_at        INTEGER,
    options           TEXT NOT NULL,
    callback_url      BLOB,
    callback_receiver TEXT,
    callback_private  INTEGER NOT NULL,
    source            BLOB,
    expected_output   BLOB,
    archive           BLOB,
    stdin             BLOB
) STRICT;
CREATE INDEX submissions_by_age ON submissions (created_at, id);
CREATE INDEX submissions_by_expiry ON submissions (expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE jobs (
    id          INTEGER PRIMARY KEY REFERENCES submissions ON DELETE CASCADE,
    token       TEXT NOT NULL UNIQUE,
    language    INTEGER NOT NULL,
    caller      TEXT NOT NULL,
    queued_at   INTEGER NOT NULL DEFAULT (CAST(unixepoch('subsec') * 1000 AS INTEGER)),
    attempt     INTEGER NOT NULL DEFAULT 0,
    deaths      INTEGER NOT NULL DEFAULT 0,
    faults      INTEGER NOT NULL DEFAULT 0,
    worker      TEXT,
    started_at  INTEGER,
    lease_until INTEGER,
    suspect     INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX jobs_by_worker ON jobs (worker) WHERE worker IS NOT NULL;

CREATE TABLE results (
    id               INTEGER PRIMARY KEY REFERENCES submissions ON DELETE CASCADE,
    started_at       INTEGER,
    finished_at      INTEGER,
    status           INTEGER NOT NULL,
    verdict          TEXT NOT NULL,
    exit_code        INTEGER,
    exit_signal      INTEGER,
    cpu_nanos        INTEGER,
    wall_nanos       INTEGER,
    memory_kb        INTEGER,
    language_version TEXT,
    message          BLOB,
    compile_output   BLOB NOT NULL,
    stderr           BLOB NOT NULL,
    stdout           BLOB NOT NULL
) STRICT;

CREATE TABLE callbacks (
    id       INTEGER PRIMARY KEY REFERENCES submissions ON DELETE CASCADE,
    token    TEXT NOT NULL UNIQUE,
    receiver TEXT NOT NULL,
    failures INTEGER NOT NULL DEFAULT 0,
    due_at   INTEGER NOT NULL
) STRICT;
CREATE INDEX callbacks_by_due ON callbacks (due_at);

CREATE TABLE idempotency_keys (
    caller      TEXT NOT NULL,
    key         BLOB NOT NULL,
    fingerprint BLOB NOT NULL,
    tokens      TEXT NOT NULL,
    expires_at  INTEGER NOT NULL,
    PRIMARY KEY (caller, key)
) STRICT;
CREATE INDEX idempotency_keys_by_expiry ON idempotency_keys (expires_at);

CREATE TABLE workers (
    id          TEXT PRIMARY KEY,
    name        TEXT NOT NULL,
    slots       INTEGER NOT NULL,
    sandbox     TEXT NOT NULL,
    warm        INTEGER NOT NULL,
    draining    INTEGER NOT NULL,
    languages   TEXT NOT NULL,
    started_at  INTEGER NOT NULL,
    alive_until INTEGER NOT NULL
) STRICT;

CREATE TABLE tally (submissions INTEGER NOT NULL) STRICT;
INSERT INTO tally VALUES (0);

CREATE TRIGGER tally_inserts AFTER INSERT ON submissions
BEGIN
    UPDATE tally SET submissions = submissions + 1;
END;

CREATE TRIGGER tally_deletes AFTER DELETE ON submissions
BEGIN
    UPDATE tally SET submissions = submissions - 1;
END;

CREATE TRIGGER end_job AFTER INSERT ON results WHEN EXISTS (SELECT 1 FROM jobs WHERE id = NEW.id)
BEGIN
    DELETE FROM jobs WHERE id = NEW.id;
    INSERT INTO callbacks (id, token, receiver, due_at)
    SELECT id, token, callback_receiver, NEW.finished_at FROM submissions
    WHERE id = NEW.id AND callback_receiver IS NOT NULL;
END;
