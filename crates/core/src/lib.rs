//! Gavel's vocabulary: requests, outcomes, submissions and comparison. Nothing here does I/O.

mod amount;
mod callback_target;
mod caller;
mod compare;
mod data;
mod disclosure;
mod file;
mod json;
mod language;
mod live;
mod need;
mod outcome;
mod request;
mod submission;
mod text;
mod token;
mod units;

pub use amount::{Amount, InvalidAmount};
pub use callback_target::{AddressRules, CallbackTarget, Forbidden, InvalidCallback};
pub use caller::Caller;
pub use compare::*;
pub use data::{Attachment, Blob, Data, Digest, InvalidDigest};
pub use disclosure::Disclosure;
pub use file::{File, FileKind, FilePath, InvalidPath};
pub use json::{InvalidJson, Json};
pub use language::{FrameworkOffer, InstalledLanguage, LanguageId, Library};
pub use live::{LiveEvent, LiveInput, OutputStream, Phase};
pub use need::{Capabilities, Need, Runs, Ticket, largest_memory_limit};
pub use outcome::*;
pub use request::*;
pub use submission::{Callback, State, Submission, Timeline, Verbatim};
pub use text::*;
pub use token::{InvalidToken, Token};
pub use units::Kilobytes;
