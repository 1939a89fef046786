-- The same table as in ../postgres, where it is explained.

CREATE TABLE verifications (
    version     TEXT PRIMARY KEY REFERENCES problem_versions ON DELETE CASCADE,
    queued_at   INTEGER NOT NULL,
    languages   TEXT NOT NULL,
    task        TEXT NOT NULL,
    attempt     INTEGER NOT NULL DEFAULT 0,
    tries       INTEGER NOT NULL DEFAULT 0,
    lease_until INTEGER NOT NULL DEFAULT 0
) STRICT;
