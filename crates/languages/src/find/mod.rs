//! The toolchains on this host: its own, and those that Gavel installed.

mod finder;
mod libraries;
mod query;
mod store;
mod toolchain;

pub use self::finder::Finder;
pub use self::libraries::{FoundFramework, LibrarySet, Purpose};
pub(crate) use self::store::{CONDA_RECORDS, children, package_version, packages_in};
pub use self::store::{Installation, ToolchainStore};
pub use self::toolchain::Toolchain;
