use std::ffi::OsString;
use std::fs::File;
use std::os::fd::BorrowedFd;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Bundle, Live};

/// One program to run, and the world it finds.
#[derive(Clone, Debug)]
pub struct Command<'a> {
    /// The program's path, absolute or relative to the box, then its arguments. There is no
    /// shell and no search of `PATH`.
    pub argv: Vec<OsString>,
    /// The whole environment.
    pub env: Vec<(OsString, OsString)>,
    /// Host folders and files to show read-only at the same paths, beyond the system's.
    pub toolchain: Vec<PathBuf>,
    /// Unpacked into the box, which is the working folder. A later file replaces an earlier one.
    pub files: Vec<Bundle>,
    pub stdin: Input<'a>,
    /// The write end of a pipe that takes standard output, which is then not capped or reported.
    pub stdout: Option<BorrowedFd<'a>>,
    pub stderr_to_stdout: bool,
    /// Report the order in which standard output and error arrived.
    pub keep_order: bool,
    pub live: Option<Live<'a>>,
    pub network: bool,
    pub limits: Limits,
    /// Bring the box back after a clean exit, if it holds at most this many bytes. A larger
    /// one is reported as [`Limit::FileSize`](crate::Limit::FileSize).
    pub keep_box: Option<u64>,
    /// Bring a folder back however the run ends. Not together with `keep_box`.
    pub collect: Option<Collect>,
}

#[derive(Clone, Copy, Debug)]
pub enum Input<'a> {
    Bytes(&'a [u8]),
    /// The rest of a file. The run gets a sealed copy, and never the file itself.
    File(&'a File),
    /// The read end of a pipe.
    Pipe(BorrowedFd<'a>),
}

/// A folder that is left behind if it is gone, unreadable or too large. That breaks no limit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Collect {
    /// Relative to the box, which is `.`.
    pub folder: PathBuf,
    pub most_bytes: u64,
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
            stderr_to_stdout: false,
            keep_order: false,
            live: None,
            network: false,
            limits,
            keep_box: None,
            collect: None,
        }
    }
}

/// What a run may use. Sizes are in bytes, and zero is zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    pub cpu_time: Duration,
    /// Count only the first process's time and, once it ends, that of the children it waited for.
    pub main_process_time_only: bool,
    /// Time spent waiting for a core on a busy host is not counted, up to as much again.
    pub wall_time: Duration,
    /// Touched memory of all processes, and the scratch files they write.
    pub memory: u64,
    /// Makes allocation fail in any one process beyond this.
    pub address_space: Option<u64>,
    pub stack: u64,
    /// Processes and threads alive at once.
    pub processes: u32,
    /// For each process. The sandbox has a cap of its own, which this can only lower.
    pub open_files: Option<u32>,
    /// For each file written.
    pub file_size: u64,
    /// For each of standard output and standard error.
    pub output: u64,
}
