-- The same column as in ../postgres, where it is explained.
ALTER TABLE results ADD details TEXT;
