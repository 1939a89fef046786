//! Gavel's HTTP front doors.
