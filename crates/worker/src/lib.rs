//! Pops, claims, judges, finishes and calls back.
