-- The SHA-256 of each migration's text. Gavel fills it in for the earlier migrations too.
ALTER TABLE gavel.migrations ADD checksum text;

-- The present instant. SQLite has no functions, so statements that run on both read this view.
CREATE VIEW gavel.clock AS SELECT gavel.now() AS now;
