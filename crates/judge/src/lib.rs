//! Submission in, outcome out: build, run, check. It needs no server.
//!
//! ```no_run
//! use gavel_core::{LanguageId, Request, Verdict};
//! use gavel_judge::{Cancel, Config, Fault, Judge};
//!
//! fn main() -> Result<(), Fault> {
//!     gavel_judge::init();
//!     let judge = Judge::open(Config::default())?;
//!     let outcome = judge.judge(&Request::new(LanguageId(71), "print(1)"), &Cancel::new())?;
//!     assert_eq!(outcome.verdict, Verdict::Accepted);
//!     Ok(())
//! }
//! ```

mod arguments;
mod build;
mod fault;
mod judge;
mod program;
mod run;
mod slots;
mod toolchains;
mod tools;
mod verdict;

pub use fault::Fault;
pub use gavel_sandbox::{
    Cancel, Config as SandboxConfig, Error as SandboxError, Features as HostFeatures, Level,
    NetworkPolicy, enter_if_slot as init,
};
pub use judge::{Config, Judge};
pub use toolchains::ToolchainReport;
