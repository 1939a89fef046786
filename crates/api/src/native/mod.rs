//! Gavel's own wire formats, which several APIs and the command line share.

pub mod events;
pub mod exit;
pub mod filter;
pub mod format;
pub mod live;
pub mod paging;
pub mod problems;
pub mod reader;
pub mod schemas;
pub mod signals;
pub mod snippets;
pub mod tenants;
