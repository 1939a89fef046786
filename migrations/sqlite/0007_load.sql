-- The memory that a worker's runs share. Workers of earlier releases took any job.
ALTER TABLE workers ADD memory_kb INTEGER NOT NULL DEFAULT 9223372036854775807;
