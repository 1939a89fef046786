//! From what the sandbox saw to a verdict and a status.

use std::io;
use std::time::Duration;

use gavel_core::{Kilobytes, Outcome, Status, Usage, Verdict};
use gavel_languages::{Pattern, Run};
use gavel_sandbox::{Exit, Limit, Report};

const SIGABRT: i32 = 6;
const SIGFPE: i32 = 8;
const SIGSEGV: i32 = 11;
const SIGXFSZ: i32 = 25;
/// The exit codes that a shell gives for SIGKILL and for a missing program, as clients expect.
const KILLED: i32 = 137;
const NOT_FOUND: i32 = 127;

/// How much of each end of a stream is searched for a runtime's last words.
pub(crate) const LAST_WORDS_BYTES: usize = 16 * 1024;

/// Why a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    /// By itself, within its limits.
    Natural(Exit),
    OutOfCpuTime,
    OutOfWallTime,
    /// The sandbox killed it, or a runtime whose heap is sized to the limit gave up.
    OutOfMemory,
    /// By itself, after it was refused memory.
    AllocationFailed(Exit),
    TooMuchOutput,
    /// The build succeeded without making the program.
    NothingToRun,
}

impl From<Limit> for Ending {
    fn from(exceeded: Limit) -> Self {
        match exceeded {
            Limit::CpuTime => Self::OutOfCpuTime,
            Limit::WallTime => Self::OutOfWallTime,
            Limit::Memory => Self::OutOfMemory,
            Limit::Output | Limit::FileSize => Self::TooMuchOutput,
        }
    }
}

impl Ending {
    pub(crate) fn of(
        report: &Report,
        cpu_limit: Duration,
        run: &Run,
        merged_streams: bool,
    ) -> Self {
        let errors = if merged_streams { &report.stdout } else { &report.stderr };
        let says = |pattern: &Option<Pattern>| {
            pattern.as_ref().is_some_and(|it| is_near_an_end(it, errors))
        };
        match report.exceeded {
            // The sandbox kills later than this when a program is given extra time.
            _ if report.cpu_time > cpu_limit => Self::OutOfCpuTime,
            Some(limit) => limit.into(),
            None if report.exit == Exit::Code(0) || !says(&run.out_of_memory) => {
                Self::Natural(report.exit)
            }
            None if run.reserves_address_space => Self::OutOfMemory,
            None => Self::AllocationFailed(report.exit),
        }
    }

    /// An outcome that lacks only the run's output and figures. A clean exit is accepted.
    pub(crate) fn outcome(self) -> Outcome {
        let too_slow =
            |message| failure(Verdict::TimeLimitExceeded, Status::TimeLimitExceeded, message);
        match self {
            Self::Natural(Exit::Code(0)) => {
                Outcome { exit_code: Some(0), ..Outcome::bare(Verdict::Accepted, Status::Accepted) }
            }
            Self::Natural(exit) => crash(exit),
            Self::OutOfCpuTime => too_slow("Time limit exceeded"),
            Self::OutOfWallTime => too_slow("Time limit exceeded (wall clock)"),
            Self::OutOfMemory => Outcome {
                verdict: Verdict::MemoryLimitExceeded,
                message: Some(format!("Exited with error status {KILLED} (memory limit exceeded)")),
                ..crash(Exit::Code(KILLED))
            },
            Self::AllocationFailed(exit) => {
                Outcome { verdict: Verdict::MemoryLimitExceeded, ..crash(exit) }
            }
            Self::TooMuchOutput => {
                Outcome { verdict: Verdict::OutputLimitExceeded, ..crash(Exit::Signal(SIGXFSZ)) }
            }
            Self::NothingToRun => crash(Exit::Code(NOT_FOUND)),
        }
    }
}

/// How a compiler fared, as if it were the program.
pub(crate) fn of_build(report: &Report) -> Outcome {
    let ending = report.exceeded.map_or(Ending::Natural(report.exit), Ending::from);
    let Report { cpu_time, wall_time, memory, .. } = *report;
    Outcome {
        stdout: report.stdout.clone().into(),
        stderr: report.stderr.clone().into(),
        turns: report.turns.clone(),
        usage: Some(Usage { cpu_time, wall_time, memory: Kilobytes::from_bytes(memory) }),
        ..ending.outcome()
    }
}

pub(crate) fn compile_error() -> Outcome {
    Outcome::bare(Verdict::CompileError, Status::CompilationError)
}

pub(crate) fn judge_error(cause: &str) -> Outcome {
    failure(Verdict::JudgeError, Status::InternalError, cause)
}

fn crash(exit: Exit) -> Outcome {
    let crashed = |status, message: String| failure(Verdict::RuntimeError, status, &message);
    match exit {
        Exit::Code(code) => Outcome {
            exit_code: Some(code),
            ..crashed(Status::NonZeroExit, format!("Exited with error status {code}"))
        },
        Exit::Signal(signal) => {
            let status = match signal {
                SIGSEGV => Status::SegmentationFault,
                SIGXFSZ => Status::FileSizeExceeded,
                SIGFPE => Status::ArithmeticError,
                SIGABRT => Status::Aborted,
                _ => Status::OtherSignal,
            };
            let message = format!("Caught fatal signal {signal}");
            Outcome { exit_signal: Some(signal), ..crashed(status, message) }
        }
        Exit::NotStarted(errno) => {
            let cause = io::Error::from_raw_os_error(errno);
            crashed(Status::ExecFormatError, format!("The program cannot be executed: {cause}"))
        }
    }
}

fn failure(verdict: Verdict, status: Status, message: &str) -> Outcome {
    Outcome { message: Some(message.to_owned()), ..Outcome::bare(verdict, status) }
}

/// A runtime's report comes last, but a long stack trace can push its first line far from the end.
fn is_near_an_end(pattern: &Pattern, stream: &[u8]) -> bool {
    let (before, tail) = stream.split_at(stream.len().saturating_sub(LAST_WORDS_BYTES));
    pattern.is_in(tail) || pattern.is_in(&before[..before.len().min(LAST_WORDS_BYTES)])
}
