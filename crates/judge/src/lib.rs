//! Submission in, outcome out: build, run, check.
