//! Reads archives into Gavel's types, safely.
//!
//! An archive is as hostile as a program. Nothing here touches the file system, and nothing that
//! an archive declares about its own size is believed.

mod archive;
mod error;
mod project;

pub use archive::{MAX_ENTRIES, read_zip};
pub use error::ArchiveError;
pub use project::{Project, read_project, without_enclosing_folder};
