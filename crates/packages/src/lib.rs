//! Reads archives and problem packages into Gavel's types, safely.
//!
//! An archive is as hostile as a program. No name in one ever becomes a path on this host, and
//! nothing that it declares about its own size is believed.

mod archive;
mod blobs;
mod error;
mod icpc;
mod project;

pub use archive::{MAX_ENTRIES, read_zip};
pub use blobs::BlobFolder;
pub use error::ArchiveError;
pub use icpc::{ExampleSubmission, Package, PackageError, Sources, language_of, read_package};
pub use project::{Project, read_project, without_enclosing_folder};
