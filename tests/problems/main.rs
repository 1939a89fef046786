//! Whole problems: many cases, checkers, interactors and packages.
#![cfg(test)]

mod cases;
mod checkers;
mod command_line;
mod common;
mod interactors;
mod secrets;

use gavel_tests as support;
