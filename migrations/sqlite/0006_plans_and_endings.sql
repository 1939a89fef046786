-- The same changes as in ../postgres, where they are explained.
ALTER TABLE migrations ADD checksum TEXT;

CREATE VIEW clock AS SELECT CAST(unixepoch('subsec') * 1000 AS INTEGER) AS now;

ALTER TABLE results RENAME status TO ending;
ALTER TABLE results RENAME exit_code TO ending_number;
ALTER TABLE results RENAME exit_signal TO imported_status;
ALTER TABLE results ADD concealed INTEGER NOT NULL DEFAULT 0;

ALTER TABLE jobs RENAME jury_languages TO needs;
ALTER TABLE jobs DROP version;

DELETE FROM progress;
