//! The toolchains on this host: its own, and those that Gavel installed.

mod finder;
mod query;
mod store;
mod toolchain;

pub use self::finder::Finder;
pub(crate) use self::store::children;
pub use self::store::{Installation, ToolchainStore};
pub use self::toolchain::Toolchain;
