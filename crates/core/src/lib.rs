//! Gavel's vocabulary: submissions, limits, outcomes and comparison. Nothing here does I/O.

mod amount;
mod callback_target;
mod compare;
mod data;
mod disclosure;
mod file;
mod language;
mod limits;
mod live;
mod outcome;
mod problem;
mod request;
mod results;
mod status;
mod submission;
mod text;
mod ticket;
mod token;
mod units;
mod verdict;
mod words;

pub use amount::{Amount, InvalidAmount};
pub use callback_target::{AddressRules, CallbackTarget, Forbidden, InvalidCallback};
pub use compare::{
    Answer, Decimal, Difference, Tolerance, compare_exact, compare_lines, compare_tokens,
};
pub use data::{Attachment, Blob, Data, Digest, InvalidDigest};
pub use disclosure::Disclosure;
pub use file::{File, FileKind, FilePath, InvalidPath};
pub use language::{InstalledLanguage, LanguageId, Need};
pub use limits::{BuildLimits, Ceilings, ExcessStderr, Limits};
pub use live::{Live, LiveEvent, LiveInput, OutputStream, Stage};
pub use outcome::{Outcome, Usage};
pub use problem::{
    Checker, JuryProgram, Problem, ProblemLimits, ProblemVersion, Protocol, TestCase, Tests,
    TokenRules,
};
pub use request::{Convention, Options, Request};
pub use results::{Artifact, CaseResult, CaseRun, TestResults};
pub use status::Status;
pub use submission::{Callback, Caller, State, Submission, Timeline};
pub use text::{BYTE_ORDER_MARK, UnfitData, check_answer, check_input, unix_text, whole_length};
pub use ticket::Ticket;
pub use token::{InvalidToken, Token};
pub use units::Kilobytes;
pub use verdict::Verdict;
pub use words::{SplitError, Word, join_words, split_words};
