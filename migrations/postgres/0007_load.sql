-- The memory that a worker's runs share. Workers of earlier releases took any job.
ALTER TABLE gavel.workers ADD memory_kb bigint NOT NULL DEFAULT 9223372036854775807;
