//! Turns the sandbox's report into a step's ending, and into a run's verdict.

use std::time::Duration;

use gavel_core::{Ending, Kilobytes, Limit, Step, Usage, Verdict};
use gavel_languages::{Pattern, Run};
use gavel_sandbox::{Exit, Report};

/// How much of each end of a stream is searched for a runtime's last message.
pub(crate) const SEARCHED_BYTES: usize = 16 * 1024;

pub(crate) fn ending(report: &Report) -> Ending {
    use gavel_sandbox::Limit as Sandbox;
    match (report.exceeded, report.exit) {
        (Some(Sandbox::CpuTime), _) => Ending::Exceeded(Limit::CpuTime),
        (Some(Sandbox::WallTime), _) => Ending::Exceeded(Limit::WallTime),
        (Some(Sandbox::Memory), _) => Ending::Exceeded(Limit::Memory),
        (Some(Sandbox::Stdout), _) => Ending::Exceeded(Limit::Stdout),
        (Some(Sandbox::Stderr), _) => Ending::Exceeded(Limit::Stderr),
        (Some(Sandbox::FileSize), _) => Ending::Exceeded(Limit::FileSize),
        (None, Exit::Code(code)) => Ending::Exited(code),
        (None, Exit::Signal(signal)) => Ending::Signalled(signal),
        (None, Exit::NotStarted(errno)) => Ending::NotStarted(errno),
    }
}

pub(crate) fn step(report: Report) -> Step {
    let Report { cpu_time, wall_time, memory, .. } = report;
    Step {
        ending: ending(&report),
        usage: Some(Usage { cpu_time, wall_time, memory: Kilobytes::from_bytes(memory) }),
        stdout: report.stdout.into(),
        stderr: report.stderr.into(),
        turns: report.turns,
        is_concealed: false,
    }
}

/// The verdict of a run whose output is yet to be checked, so a clean exit is accepted. `errors` is
/// the stream in which the language's `runtime` says that it ran out of memory.
pub(crate) fn of_run(
    report: &Report,
    cpu_limit: Duration,
    runtime: &Run,
    errors: &[u8],
) -> (Verdict, Ending) {
    // The sandbox kills later than this when a program is given extra time.
    let is_late = report.cpu_time > cpu_limit;
    let ending = if is_late { Ending::Exceeded(Limit::CpuTime) } else { ending(report) };
    let was_refused_memory =
        || runtime.out_of_memory.as_ref().is_some_and(|message| is_near_an_end(message, errors));
    let verdict = match ending {
        Ending::Exited(0) => Verdict::Accepted,
        Ending::Exceeded(Limit::CpuTime | Limit::WallTime) => Verdict::TimeLimitExceeded,
        Ending::Exceeded(Limit::Memory) => Verdict::MemoryLimitExceeded,
        Ending::Exceeded(_) => Verdict::OutputLimitExceeded,
        _ if !was_refused_memory() => Verdict::RuntimeError,
        // Such a runtime's heap is sized to the limit, so the runtime enforces the limit.
        _ if runtime.reserves_address_space => {
            return (Verdict::MemoryLimitExceeded, Ending::Exceeded(Limit::Memory));
        }
        _ => Verdict::MemoryLimitExceeded,
    };
    (verdict, ending)
}

/// A runtime's report comes last, but a long stack trace can push its first line far from the end.
fn is_near_an_end(pattern: &Pattern, stream: &[u8]) -> bool {
    let (before, tail) = stream.split_at(stream.len().saturating_sub(SEARCHED_BYTES));
    pattern.is_in(tail) || pattern.is_in(&before[..before.len().min(SEARCHED_BYTES)])
}
