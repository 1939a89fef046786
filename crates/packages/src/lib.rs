//! Reads archives and problem packages into Gavel's types, safely.
//!
//! An archive is as hostile as a program. No name in one ever becomes a path on this host, and
//! nothing that it declares about its own size is believed.

mod archive;
mod blobs;
mod constants;
mod error;
mod icpc;
mod line_ends;
mod package;
mod package_error;
mod polygon;
mod programs;
mod project;
mod python;
mod tree;

pub use archive::{MAX_ENTRIES, read_zip};
pub use blobs::BlobFolder;
pub use error::ArchiveError;
pub use package::{Package, read_package};
pub use package_error::PackageError;
pub use programs::{SkippedSolution, language_of};
pub use project::{Project, read_project, without_enclosing_folder};
