-- The same table as in ../postgres, where it is explained.
CREATE TABLE activity (
    minute  INTEGER NOT NULL,
    verdict TEXT NOT NULL,
    runs    INTEGER NOT NULL,
    PRIMARY KEY (minute, verdict)
) STRICT;
