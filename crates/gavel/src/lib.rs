//! Runs strangers' code in a sandbox and judges it.
