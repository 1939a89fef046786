//! The worker on SQLite and an in-process queue, with a judge that does as each test says.
