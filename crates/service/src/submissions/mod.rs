//! A submission's life on the server: submitting, waiting, reading, following and removing.

mod follow;
mod load;
mod read;
mod submit;
mod wait;

pub use self::follow::{Follower, Update};
pub use self::load::{Groups, Loaded};
pub use self::read::Selection;
