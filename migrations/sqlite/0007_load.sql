-- The memory that a worker's runs share. Workers of earlier releases took any job.
ALTER TABLE workers ADD memory_kb INTEGER NOT NULL DEFAULT 9223372036854775807;

-- The rest is explained in ../postgres. With one writer, a row can count the queue exactly.
ALTER TABLE tally ADD waiting INTEGER NOT NULL DEFAULT 0;
UPDATE tally SET waiting = (SELECT count(*) FROM jobs WHERE worker IS NULL);
CREATE VIEW queue_length AS SELECT waiting FROM tally;

CREATE TRIGGER count_accepted AFTER INSERT ON jobs WHEN NEW.worker IS NULL
BEGIN
    UPDATE tally SET waiting = waiting + 1;
END;

CREATE TRIGGER count_claimed_or_returned AFTER UPDATE OF worker ON jobs
WHEN (OLD.worker IS NULL) <> (NEW.worker IS NULL)
BEGIN
    UPDATE tally SET waiting = waiting + iif(NEW.worker IS NULL, 1, -1);
END;

CREATE TRIGGER count_removed AFTER DELETE ON jobs WHEN OLD.worker IS NULL
BEGIN
    UPDATE tally SET waiting = waiting - 1;
END;

CREATE INDEX jobs_by_caller ON jobs (caller);

CREATE TABLE deployment (id TEXT NOT NULL) STRICT;
INSERT INTO deployment VALUES (hex(randomblob(16)));
