-- How many runs the workers finished in each recent minute. It counts runs that are not kept too,
-- and stays small however long the history grows.
CREATE TABLE gavel.activity (
    -- Since the Unix epoch.
    minute  bigint NOT NULL,
    verdict text NOT NULL,
    runs    bigint NOT NULL,
    PRIMARY KEY (minute, verdict)
);
