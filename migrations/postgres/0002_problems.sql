-- Test data, named by its SHA-256 and kept once however many problems have it.
CREATE TABLE gavel.blobs (
    digest text PRIMARY KEY,
    size   bigint NOT NULL,
    -- Its rows in `problem_blobs`. At zero, the sweep removes it.
    uses   bigint NOT NULL
);
CREATE INDEX unused_blobs ON gavel.blobs (digest) WHERE uses = 0;

-- A blob is whole once its chunks add up to its size.
CREATE TABLE gavel.blob_chunks (
    digest text NOT NULL REFERENCES gavel.blobs ON DELETE CASCADE,
    start  bigint NOT NULL,
    data   bytea NOT NULL,
    PRIMARY KEY (digest, start)
);
ALTER TABLE gavel.blob_chunks ALTER data SET STORAGE EXTERNAL;

-- One upload. It stays while it is a problem's current version, a job needs it, or it is held.
CREATE TABLE gavel.problem_versions (
    version    text PRIMARY KEY,
    created_at bigint NOT NULL,
    held_until bigint NOT NULL,
    summary    text NOT NULL,
    tests      text NOT NULL
);

CREATE TABLE gavel.problem_blobs (
    version text NOT NULL REFERENCES gavel.problem_versions ON DELETE CASCADE,
    digest  text NOT NULL REFERENCES gavel.blobs,
    PRIMARY KEY (version, digest)
);
CREATE INDEX problem_blobs_by_digest ON gavel.problem_blobs (digest);

CREATE FUNCTION gavel.release_blob() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE gavel.blobs SET uses = uses - 1 WHERE digest = OLD.digest;
    RETURN NULL;
END $$;
CREATE TRIGGER release_blob AFTER DELETE ON gavel.problem_blobs
FOR EACH ROW EXECUTE FUNCTION gavel.release_blob();

CREATE TABLE gavel.problems (
    id      text PRIMARY KEY,
    version text NOT NULL UNIQUE REFERENCES gavel.problem_versions
);

-- Each is JSON, and null where there is nothing to say. `outline` is what a job and a reply need
-- to know of the tests without loading them; `extras` has the files, cases, checker and interactor.
ALTER TABLE gavel.submissions ADD outline text, ADD extras text;
ALTER TABLE gavel.results ADD tests text, ADD artifacts text;

-- The default compression takes most of the time of a large submission. LZ4 needs PostgreSQL 14,
-- built with it.
DO $$ BEGIN
    EXECUTE 'ALTER TABLE gavel.submissions ALTER source SET COMPRESSION lz4,
        ALTER expected_output SET COMPRESSION lz4, ALTER archive SET COMPRESSION lz4,
        ALTER stdin SET COMPRESSION lz4, ALTER extras SET COMPRESSION lz4';
    EXECUTE 'ALTER TABLE gavel.results ALTER stdout SET COMPRESSION lz4,
        ALTER stderr SET COMPRESSION lz4, ALTER tests SET COMPRESSION lz4,
        ALTER artifacts SET COMPRESSION lz4';
EXCEPTION WHEN feature_not_supported OR syntax_error THEN NULL;
END $$;

ALTER TABLE gavel.jobs
    ADD problem_version text REFERENCES gavel.problem_versions,
    -- A JSON array: the other languages that its checker and interactor need.
    ADD jury_languages text;
CREATE INDEX jobs_by_problem ON gavel.jobs (problem_version) WHERE problem_version IS NOT NULL;

-- The cases that a running job has finished, from number `first` to just before `next`.
CREATE TABLE gavel.progress (
    id      bigint NOT NULL REFERENCES gavel.jobs ON DELETE CASCADE,
    attempt bigint NOT NULL,
    first   bigint NOT NULL,
    next    bigint NOT NULL,
    cases   text NOT NULL,
    PRIMARY KEY (id, attempt, next)
);
