//! The language catalogue, and finding, installing and tracking its toolchains.
//!
//! What Gavel knows of a language is data: one file in `catalogue/`, whose keys
//! `docs/languages.md` explains. Each folder here uses only those before it in this list:
//! `definition` (one language's file), `catalogue` (all of them), `find` (the toolchains on the
//! disk), `install`, and `registry` (the toolchains that a running judge uses).

mod catalogue;
mod definition;
mod error;
mod find;
pub mod install;
pub mod registry;
mod version;

pub use catalogue::{Catalogue, CatalogueError};
pub use definition::{
    Build, Ecosystem, Figures, Framework, Harness, HarnessStep, HeadStart, Language, Minimums,
    Pattern, Recipe, Run, Runner, Source, StartMethod, StartVariant, Template, Variables, Warm,
    host_memory,
};
pub use find::{Finder, FoundFramework, Installation, LibrarySet, Toolchain, ToolchainStore};
pub use version::{version_matches, version_order};
