use std::ffi::OsString;
use std::fs::File;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::{Bundle, HeadStart, Live};

/// The numbers of [`Command::side_pipes`], which are above any that the init has in use.
pub const SIDE_PIPES: [i32; 2] = [100, 101];

/// One program to run, and its files, streams and limits.
#[derive(Clone, Debug)]
pub struct Command<'a> {
    /// The program's path, absolute or relative to the box, then its arguments. There is no
    /// shell and no search of `PATH`.
    pub argv: Vec<OsString>,
    /// The whole environment.
    pub env: Vec<(OsString, OsString)>,
    /// Host folders and files to show read-only at the same paths, beyond the system's.
    pub toolchain: Vec<PathBuf>,
    /// These are unpacked into the box, which is the working folder. A later file replaces an
    /// earlier one.
    pub files: Vec<Bundle>,
    pub stdin: Input<'a>,
    /// A pipe that takes standard output, which is then not capped or reported.
    pub stdout: Option<&'a OutputPipe>,
    /// The read end of one pipe and the write end of another, which the program gets as the
    /// descriptors [`SIDE_PIPES`].
    pub side_pipes: Option<[BorrowedFd<'a>; 2]>,
    pub stderr_to_stdout: bool,
    pub excess_stderr: ExcessStderr,
    /// Whether to report the order in which standard output and error arrived.
    pub keep_order: bool,
    pub live: Option<Live<'a>>,
    pub network: bool,
    pub limits: Limits,
    /// The box is brought back after a clean exit, if it holds at most this many bytes. A larger
    /// one is reported as [`Limit::FileSize`](crate::Limit::FileSize).
    pub keep_box: Option<u64>,
    /// These files are brought back however the run ends. A command sets this or `keep_box`.
    pub collect: Option<Collect>,
    /// A faster way to the same run, which is taken where it cannot change what the program sees.
    pub head_start: Option<HeadStart>,
}

#[derive(Clone, Copy, Debug)]
pub enum Input<'a> {
    Bytes(&'a [u8]),
    /// The rest of a file. The run gets a sealed copy, and never the file itself.
    File(&'a File),
    /// The read end of a pipe.
    Pipe(BorrowedFd<'a>),
}

/// The write end of a pipe. The run takes it from the caller, so that the reader sees the end of
/// its input as soon as the program closes its output.
#[derive(Debug)]
pub struct OutputPipe(Mutex<Option<OwnedFd>>);

impl OutputPipe {
    pub fn new(write_end: impl Into<OwnedFd>) -> Self {
        Self(Mutex::new(Some(write_end.into())))
    }

    pub(crate) fn take(&self) -> Result<OwnedFd> {
        let taken = self.0.lock().unwrap_or_else(PoisonError::into_inner).take();
        taken.ok_or_else(|| Error::fault("an output pipe serves only one run"))
    }
}

/// What happens when standard error passes [`Limits::output`]. The report holds the part within the
/// limit either way. Errors that are sent to standard output count as standard output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ExcessStderr {
    /// The run ends with [`Limit::Stderr`](crate::Limit::Stderr).
    #[default]
    EndsRun,
    /// The rest is read and thrown away, and the program goes on.
    IsDiscarded,
}

/// Files to bring back. They are left behind if they are gone, unreadable or larger than
/// `most_bytes`, which breaks no limit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Collect {
    /// The content of one folder. Its path is relative to the box, which is `.`.
    Folder { path: PathBuf, most_bytes: u64 },
    /// The box and the temporary folder, with paths that begin with `box/` and `tmp/`.
    BoxAndTmp { most_bytes: u64 },
}

impl Command<'_> {
    /// A command with no environment, files, input or network.
    pub fn new(argv: impl IntoIterator<Item = impl Into<OsString>>, limits: Limits) -> Self {
        Self {
            argv: argv.into_iter().map(Into::into).collect(),
            env: Vec::new(),
            toolchain: Vec::new(),
            files: Vec::new(),
            stdin: Input::Bytes(&[]),
            stdout: None,
            side_pipes: None,
            stderr_to_stdout: false,
            excess_stderr: ExcessStderr::default(),
            keep_order: false,
            live: None,
            network: false,
            limits,
            keep_box: None,
            collect: None,
            head_start: None,
        }
    }
}

/// What a run may use. Sizes are in bytes, and zero does not mean unlimited.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    pub cpu_time: Duration,
    /// Whether to count only the first process's time and, once it ends, that of the children it
    /// waited for.
    pub main_process_time_only: bool,
    /// Time spent waiting for a core on a busy host is not counted, up to as much again.
    pub wall_time: Duration,
    /// Touched memory of all processes, and the scratch files they write.
    pub memory: u64,
    /// Allocation fails in any one process beyond this size.
    pub address_space: Option<u64>,
    /// The soft limit, which a program may raise. It is lowered where threads could not start.
    pub stack: u64,
    /// Processes and threads alive at once.
    pub processes: u32,
    /// The most descriptors in each process. The sandbox has a cap of its own, which this can only
    /// lower.
    pub open_files: Option<u32>,
    /// The largest file that may be written.
    pub file_size: u64,
    /// The most that standard output may take, and likewise standard error.
    pub output: u64,
}
