//! The APIs other than Judge0's, tested through the real binaries.

#![allow(clippy::expect_used, clippy::unwrap_used)]

mod command_line;
mod field_cases;
mod guards;
mod live;
mod manual;
mod mcp;
mod openapi;
mod pages;
mod piston;
mod python_client;
mod python_for_ml;
mod run;
mod run_code;
mod scripts;
mod sleeper;

use gavel_tests as support;
