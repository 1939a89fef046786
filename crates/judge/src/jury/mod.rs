//! Checkers and interactors: programs of the problem's, each run in a sandbox of its own. Together
//! they are called validators, as in ICPC's package format.

mod builder;
mod feedback;
mod grader;
mod icpc;
mod testlib;
mod validator;

pub(crate) use self::builder::{Jury, ValidatorBuilder, build_options};
pub(crate) use self::validator::{InteractorRun, Validator};
