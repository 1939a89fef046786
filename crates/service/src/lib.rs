//! What Gavel's server does, whatever API it is asked through. Nothing here knows HTTP or runs code.
//!
//! An API turns a caller's [`Credentials`] into a [`Principal`], and a request into a [`Draft`].
//! The [`Service`] checks each draft against the operator's [`Policy`] before it is stored, and
//! takes what the reader may not see out of each submission that it gives back. A principal belongs to one
//! tenant, and every method that reads or changes a problem or a submission takes it and keeps to that.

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
mod tenants;

pub use error::{Error, run_detached};
pub use gavel_queue::Sender;
pub use gavel_store::{
    ApiKey, CallbackSecret, Change, Changed, Filter, Idempotency, NewKey, Parts, Score, Secrets,
    StoredProblem, Tally, TenantUsage,
};
pub use languages::AvailableLanguages;
pub use live::LiveRun;
pub use memory::{MemoryBudget, Reservation};
pub use policy::{Draft, Feature, Policy};
pub use principal::{Access, ApiKeys, Credentials, Principal};
pub use service::{Service, Stopper};
pub use status::{Backends, Counted, Overview};
pub use submissions::{
    Export, Follower, Groups, Loaded, MAX_REJUDGES, Rejudged, Scores, Selection, Update,
};
pub use tenants::{Account, Tenants};
