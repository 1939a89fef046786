//! What Gavel's server does, whatever API it is asked through. Nothing here knows HTTP or runs code.
//!
//! An API turns a caller's [`Credentials`] into a [`Principal`], and a request into a [`Draft`].
//! The [`Service`] checks each draft against the operator's [`Policy`] before it is stored, and
//! takes what the reader may not see out of each submission that it gives back.

mod error;
mod installs;
mod languages;
mod live;
mod memory;
pub mod policy;
mod principal;
mod problems;
mod service;
mod status;
mod submissions;

pub use error::{Error, run_detached};
pub use gavel_queue::Sender;
pub use gavel_store::{Change, Changed, Idempotency, Parts, Statistics, StoredProblem, Tally};
pub use languages::AvailableLanguages;
pub use live::LiveRun;
pub use memory::{MemoryBudget, Reservation};
pub use policy::{Draft, Feature, Policy};
pub use principal::{Access, ApiKeys, Credentials, Principal};
pub use service::{Service, Stopper};
pub use status::{Backends, Overview};
pub use submissions::{Follower, Groups, Loaded, Selection, Update};
