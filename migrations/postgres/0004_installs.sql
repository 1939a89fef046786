-- The exact version of its language that a job asks for.
ALTER TABLE gavel.jobs ADD version text;

-- A server's order to install or remove a toolchain, in a row for each worker that it went to.
CREATE TABLE gavel.install_orders (
    id         uuid NOT NULL,
    worker     text NOT NULL REFERENCES gavel.workers ON DELETE CASCADE,
    created_at bigint NOT NULL,
    -- Both are JSON. The answer is null until the worker is done.
    change     text NOT NULL,
    answer     text,
    PRIMARY KEY (id, worker)
);
