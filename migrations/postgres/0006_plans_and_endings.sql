-- The SHA-256 of each migration's text. Gavel fills it in for the earlier migrations too.
ALTER TABLE gavel.migrations ADD checksum text;

-- The present instant. SQLite has no functions, so statements that run on both read this view.
CREATE VIEW gavel.clock AS SELECT gavel.now() AS now;

-- A result says how its run ended, where it had Judge0's status. The columns are renamed rather
-- than replaced, because SQLite would copy the whole table for each one that it drops. Gavel
-- converts their values after this script, along with the stored JSON.

-- The kind of ending, or 0 if nothing ran. The kinds are listed in the store's `rows.rs`.
ALTER TABLE gavel.results RENAME status TO ending;
-- The exit code, signal or error number that belongs to the kind.
ALTER TABLE gavel.results RENAME exit_code TO ending_number;
-- The status that an imported result came with. Only the statistics read it here.
ALTER TABLE gavel.results RENAME exit_signal TO imported_status;
-- Whether the run was on a hidden case.
ALTER TABLE gavel.results ADD concealed boolean NOT NULL DEFAULT false;

-- A JSON array of what the job's worker must have. Null means just the job's language.
ALTER TABLE gavel.jobs RENAME jury_languages TO needs;
ALTER TABLE gavel.jobs DROP version;

-- The result will have these cases too, or another attempt will judge them again.
DELETE FROM gavel.progress;

-- The conversion goes in small batches, and none of them may read a whole table.
SET LOCAL enable_hashjoin = off;
SET LOCAL enable_mergejoin = off;
