#!/bin/sh
# Compiles the runner. Only it may use the unstable `test` crate, and submissions may not.
export RUSTC_BOOTSTRAP=1
set -- "$1" --edition=2021 --crate-type=rlib --crate-name=gavel -O -Cembed-bitcode=no lib.rs

# Before Rust 1.70, a test does not say which file it is in.
"$@" --cfg has_source_file 2>/dev/null || "$@"
