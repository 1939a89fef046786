-- The same tables as in ../postgres, where they are explained.

ALTER TABLE jobs ADD version TEXT;

CREATE TABLE install_orders (
    id         TEXT NOT NULL,
    worker     TEXT NOT NULL REFERENCES workers ON DELETE CASCADE,
    created_at INTEGER NOT NULL,
    change     TEXT NOT NULL,
    answer     TEXT,
    PRIMARY KEY (id, worker)
) STRICT;
