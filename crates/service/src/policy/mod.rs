//! Every limit and permission that an operator sets, and the one check of each.
//!
//! An API may call a check early, to word a refusal in its own way. [`Policy::approve`] makes all of
//! them again before anything is stored, so an API that forgets one opens no hole.

mod approval;
mod files;
mod limits;
mod permissions;
mod settings;
#[cfg(test)]
mod tests;

pub use self::approval::Draft;
pub use self::limits::{LEAST_MEMORY, LEAST_WALL_TIME, MOST_TOTAL_TIME};
pub use self::permissions::Feature;
pub use self::settings::*;
