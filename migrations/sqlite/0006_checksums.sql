-- The same column and view as in ../postgres, where they are explained.
ALTER TABLE migrations ADD checksum TEXT;

CREATE VIEW clock AS SELECT CAST(unixepoch('subsec') * 1000 AS INTEGER) AS now;
