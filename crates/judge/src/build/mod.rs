//! Builds programs, and keeps the results so that the same one is not built again.

mod cache;
mod compile;

pub(crate) use self::cache::Builds;
pub(crate) use self::compile::{Build, BuildSpec, Role};
