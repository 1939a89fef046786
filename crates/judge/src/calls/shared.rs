//! Calls case after case in one process, each in a lap of the sandbox with time limits of its own.
//!
//! The harness is sent a case only once the one before it is settled. So it cannot work ahead, and
//! what it prints and uses between two answers belongs to one case.

use std::thread;
use std::time::Duration;

use gavel_core::{Ending, ExcessStderr, Kilobytes, Limits, TestCase};
use gavel_sandbox::{Began, Cancel, Command, Event, Exit, Limit, Live, Remote, Report, Sample};
use parking_lot::{Condvar, Mutex};

use super::protocol::{Channel, Reply};
use super::{Call, start_with_pipes};
use crate::case_runner::CaseRunner;
use crate::interaction::join;
use crate::ruling::JudgedRun;
use crate::scheduler::Turn;
use crate::{Fault, Hooks};

/// Samples tell the sandbox's caller that the run is alive, while a checker keeps it waiting.
const SAMPLE_EVERY: Duration = Duration::from_secs(10);

impl CaseRunner<'_> {
    /// Whether the request's cases go through [`Self::call_in_one_process`].
    pub(crate) fn shares_process(&self) -> bool {
        self.function().is_ok_and(|it| it.share_process) && self.request.run.repeats == 1
    }

    /// Judges `first`, and gives its result to `next`, which may answer with another case and its
    /// wall time limit. Returns the result of a case that ended the process, which `next` never sees.
    pub(crate) fn call_in_one_process<'c>(
        &self,
        first: &'c TestCase,
        limits: &Limits,
        turn: &mut Turn,
        hooks: &Hooks,
        mut next: impl FnMut(JudgedRun) -> Option<(&'c TestCase, Duration)>,
    ) -> Result<Option<JudgedRun>, Fault> {
        let (slot, mut jury) = match &self.checker {
            None => (turn.program(self.memory())?, None),
            Some(checker) => {
                let memory = Kilobytes(self.memory().0.saturating_add(checker.limits.memory.0));
                turn.both(memory).map(|(own, jury)| (own, Some(jury)))?
            }
        };
        let (remote, cancel) = (&Remote::new()?, &hooks.cancel.child());
        let laps = &Laps { limits, cancel, state: Mutex::default(), changed: Condvar::new() };
        let on_event = &|event: Event| laps.hear(event);
        let live = Some(Live { on_event, sample_every: Some(SAMPLE_EVERY), remote });
        let command = self.program.run_command(self.request, first, limits, slot, hooks)?;
        let command = &Command { live, ..command };
        let mut settle = |(case, wall_limit), input, reply, report| {
            let report = laps.with_output(report);
            let judged = self.program.conclude(self.request, command, wall_limit, report)?;
            let check = |value: &[u8]| self.check_in(jury.as_deref_mut(), case, value, hooks);
            let mut judged = self.rule(Call { case, input, reply, judged }, hooks, check)?;
            self.publish_unless_hidden(&mut judged);
            Ok::<_, Fault>(judged)
        };

        let (mut channel, pipes) = Channel::open(self.function()?)?;
        thread::scope(|scope| {
            let harness = start_with_pipes(scope, command, pipes, slot, cancel, || laps.end())?;
            let (mut current, mut late) = ((first, limits.wall_time), None);
            // This gives the call during which the process ended, if one did.
            let mut call_all = || loop {
                let input = hooks.bytes(&current.0.input)?;
                let reply = channel.call(&input);
                let has_returned = matches!(reply, Some(Reply::Returned(_)));
                let lap =
                    has_returned.then(|| remote.end_lap().map(|()| laps.wait())).transpose()?;
                let Some(sample) = lap.flatten() else {
                    return Ok::<_, Fault>(Some((input, reply)));
                };
                let judged = settle(current, input, reply, report_of(sample))?;
                // A case may pass its limit, and still return in the extra time.
                if matches!(judged.run.step.ending, Ending::Exceeded(_)) {
                    late = Some(judged);
                    return Ok(None);
                }
                let Some(following @ (_, wall_limit)) = next(judged) else { return Ok(None) };
                remote.begin_lap(wall_limit)?;
                current = following;
            };
            let unsettled = call_all();
            drop(channel);
            if !matches!(unsettled, Ok(Some(_))) {
                cancel.kill();
            }
            let report = join(harness);
            match unsettled? {
                Some((input, reply)) => settle(current, input, reply, report?).map(Some),
                None => Ok(late),
            }
        })
    }
}

/// The report that a run would give if it had exited with this lap.
fn report_of(Sample { cpu_time, wall_time, held_up, memory, .. }: Sample) -> Report {
    Report {
        began: Began::Cold,
        exit: Exit::Code(0),
        exceeded: None,
        cpu_time,
        wall_time,
        held_up,
        memory,
        largest_process: memory,
        waits: 0,
        stdout: Vec::new(),
        stderr: Vec::new(),
        turns: Vec::new(),
        kept: None,
    }
}

/// Collects what the sandbox tells of the current lap, and holds its output to the limit.
struct Laps<'a> {
    limits: &'a Limits,
    cancel: &'a Cancel,
    state: Mutex<Lap>,
    changed: Condvar,
}

#[derive(Default)]
struct Lap {
    streams: [Vec<u8>; 2],
    exceeded: Option<Limit>,
    sample: Option<Sample>,
    has_run_ended: bool,
}

impl Laps<'_> {
    fn hear(&self, event: Event) {
        let mut lap = self.state.lock();
        let (index, limit, bytes) = match event {
            Event::Stdout(bytes) => (0, Limit::Stdout, bytes),
            Event::Stderr(bytes) => (1, Limit::Stderr, bytes),
            Event::Sample(sample) if sample.ends_lap => {
                lap.sample = Some(sample);
                self.changed.notify_one();
                return;
            }
            Event::Sample(_) => return,
        };
        let most = usize::try_from(self.limits.output_bytes).unwrap_or(usize::MAX);
        let room = most - lap.streams[index].len();
        lap.streams[index].extend_from_slice(&bytes[..room.min(bytes.len())]);
        let is_discarded =
            limit == Limit::Stderr && self.limits.excess_stderr == ExcessStderr::IsDiscarded;
        if bytes.len() > room && !is_discarded {
            lap.exceeded.get_or_insert(limit);
            self.cancel.kill();
        }
    }

    fn end(&self) {
        self.state.lock().has_run_ended = true;
        self.changed.notify_one();
    }

    /// The figures of the lap, unless the process ended in it or is being ended.
    fn wait(&self) -> Option<Sample> {
        let mut lap = self.state.lock();
        self.changed.wait_while(&mut lap, |lap| lap.sample.is_none() && !lap.has_run_ended);
        lap.sample.take().filter(|_| lap.exceeded.is_none())
    }

    fn with_output(&self, report: Report) -> Report {
        let mut lap = self.state.lock();
        let [stdout, stderr] = std::mem::take(&mut lap.streams);
        Report { stdout, stderr, exceeded: lap.exceeded.or(report.exceeded), ..report }
    }
}
