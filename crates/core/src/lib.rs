//! Gavel's vocabulary: submissions, limits, outcomes and comparison. Nothing here does I/O.

mod language;
mod limits;
mod outcome;
mod request;
mod status;
mod submission;
mod token;
mod units;
mod verdict;

pub use language::{InstalledLanguage, LanguageId};
pub use limits::{Ceilings, Limits};
pub use outcome::{Outcome, Usage};
pub use request::{Options, Request};
pub use status::Status;
pub use submission::{Callback, Caller, State, Submission};
pub use token::{InvalidToken, Token};
pub use units::Kilobytes;
pub use verdict::Verdict;
