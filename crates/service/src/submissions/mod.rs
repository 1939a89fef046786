//! A submission's life on the server: submitting, waiting, reading, following, listing, rejudging and
//! removing. Each step that reads takes the reader, and finds only what belongs to its tenant.

mod follow;
mod list;
mod load;
mod read;
mod rejudge;
mod scores;
mod submit;
mod wait;

pub use self::follow::{Follower, Update};
pub use self::list::Export;
pub use self::load::{Groups, Loaded};
pub use self::read::Selection;
pub use self::rejudge::{MAX_REJUDGES, Rejudged};
pub use self::scores::Scores;
