//! The rules of judging, tested on a [`Judge`](gavel_judge::Judge) with real sandboxes and no server.
//!
//! The sandbox's processes are fresh starts of this binary, so it needs a `main` of its own.

#![allow(clippy::unwrap_used)]

/// Lists a module's test functions for `main`.
macro_rules! tests {
    ($($test:ident),* $(,)?) => {
        pub const TESTS: &[(&str, fn())] =
            &[$((concat!(module_path!(), "::", stringify!($test)), $test)),*];
    };
}

mod cases;
mod checkers;
mod interactors;
mod secrets;
mod support;
mod verification;

use libtest_mimic::{Arguments, Trial};

fn main() {
    gavel_judge::init();
    let tests =
        [cases::TESTS, checkers::TESTS, interactors::TESTS, secrets::TESTS, verification::TESTS]
            .concat();
    let trials = tests.into_iter().map(|(name, test)| {
        let run = move || {
            test();
            Ok(())
        };
        // All of them need a sandbox and toolchains.
        Trial::test(name, run).with_ignored_flag(true)
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit();
}
