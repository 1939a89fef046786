//! The language catalogue, and finding its toolchains.
//!
//! What Gavel knows of a language is data: one file in `catalogue/`, whose keys
//! `docs/languages.md` explains.

mod catalogue;
mod find;
pub mod install;
mod java;
mod language;
mod pattern;
mod query;
mod recipe;
mod source;
mod template;
mod toolchain;
mod version;
mod warm;
mod watch;

pub use catalogue::{Catalogue, CatalogueError};
pub use find::Finder;
pub use language::Language;
pub use pattern::Pattern;
pub use recipe::{Build, Minimums, Recipe, Run, host_memory};
pub use source::Source;
pub use template::{Template, Variables};
pub use toolchain::Toolchain;
pub use version::{version_matches, version_order};
pub use warm::Warm;
pub use watch::Watch;
