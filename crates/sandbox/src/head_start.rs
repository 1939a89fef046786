//! Starting a command's runtime before the command arrives.

use std::ffi::OsString;

use crate::Error;

/// The named pipes of [`Method::Wait`], in the temporary folder.
pub(crate) const GO_PIPE: &str = "/tmp/.go";
pub(crate) const READY_PIPE: &str = "/tmp/.ready";
/// The room for a job's files in a sandbox whose runtime waits. It is sized before they are known.
pub(crate) const LATE_FILES_BYTES: u64 = 16 << 20;

/// How to start a command's runtime ahead. It serves every command that has an equal one, the same
/// environment and the same toolchain, so none of those may hold anything of a submission's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HeadStart {
    pub method: Method,
    /// The command that this stands for. A command with other words starts cold.
    pub replaces: Vec<OsString>,
    pub argv: Vec<OsString>,
    /// These are added to the command's environment. A command that has one of them starts cold.
    pub env: Vec<(OsString, OsString)>,
    /// The names and contents of the files in the box while the runtime starts.
    pub files: Vec<(String, Vec<u8>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// The runtime starts once, as a template, and each run is a copy of it. When it is ready, it
    /// sets `GAVEL_TEMPLATE_IS_READY` and calls `fork`, which returns only in the copies.
    Fork,
    /// The runtime starts in the next sandbox, and is used once. When it is ready, it opens
    /// `/tmp/.go` for reading, opens `/tmp/.ready` for writing and closes that, and then reads
    /// `/tmp/.go` to its end.
    Wait,
}

/// How a run's first process came to be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Began {
    Cold,
    Ahead(Method),
    /// Its head start did not work. The reason is given to the run that found that out.
    ColdAfterFailure(Option<Error>),
}
