//! Submissions and pending callbacks in PostgreSQL or SQLite.
