//! Whole problems: many cases, checkers, interactors and packages.
#![cfg(test)]

mod cases;
mod command_line;
mod common;
mod functions;
mod secrets;
mod suites;

use gavel_tests as support;
