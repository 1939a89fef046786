-- The same tables as in ../postgres, where they are explained.

CREATE TABLE blobs (
    digest TEXT PRIMARY KEY,
    size   INTEGER NOT NULL,
    uses   INTEGER NOT NULL
) STRICT;
CREATE INDEX unused_blobs ON blobs (digest) WHERE uses = 0;

CREATE TABLE blob_chunks (
    digest TEXT NOT NULL REFERENCES blobs ON DELETE CASCADE,
    start  INTEGER NOT NULL,
    data   BLOB NOT NULL,
    PRIMARY KEY (digest, start)
) STRICT;

CREATE TABLE problem_versions (
    version    TEXT PRIMARY KEY,
    created_at INTEGER NOT NULL,
    held_until INTEGER NOT NULL,
    summary    TEXT NOT NULL,
    tests      TEXT NOT NULL
) STRICT;

CREATE TABLE problem_blobs (
    version TEXT NOT NULL REFERENCES problem_versions ON DELETE CASCADE,
    digest  TEXT NOT NULL REFERENCES blobs,
    PRIMARY KEY (version, digest)
) STRICT;
CREATE INDEX problem_blobs_by_digest ON problem_blobs (digest);

CREATE TRIGGER release_blob AFTER DELETE ON problem_blobs
BEGIN
    UPDATE blobs SET uses = uses - 1 WHERE digest = OLD.digest;
END;

CREATE TABLE problems (
    id      TEXT PRIMARY KEY,
    version TEXT NOT NULL UNIQUE REFERENCES problem_versions
) STRICT;

ALTER TABLE submissions ADD outline TEXT;
ALTER TABLE submissions ADD extras TEXT;
ALTER TABLE results ADD tests TEXT;
ALTER TABLE results ADD artifacts TEXT;

ALTER TABLE jobs ADD problem_version TEXT REFERENCES problem_versions;
ALTER TABLE jobs ADD jury_languages TEXT;
CREATE INDEX jobs_by_problem ON jobs (problem_version) WHERE problem_version IS NOT NULL;

CREATE TABLE progress (
    id      INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    attempt INTEGER NOT NULL,
    first   INTEGER NOT NULL,
    next    INTEGER NOT NULL,
    cases   TEXT NOT NULL,
    PRIMARY KEY (id, attempt, next)
) STRICT;
