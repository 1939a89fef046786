-- A version of a problem has a row here until a worker has verified it.
CREATE TABLE gavel.verifications (
    version     text PRIMARY KEY REFERENCES gavel.problem_versions ON DELETE CASCADE,
    queued_at   bigint NOT NULL,
    -- A JSON array: the languages of its solutions that some worker had when it was uploaded.
    languages   text NOT NULL,
    -- JSON: its solutions, and the settings of the server that took it.
    task        text NOT NULL,
    -- Each claim has a higher attempt. Those that were given up by choice are not tries.
    attempt     bigint NOT NULL DEFAULT 0,
    tries       bigint NOT NULL DEFAULT 0,
    lease_until bigint NOT NULL DEFAULT 0
);
