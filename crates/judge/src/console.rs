//! A run that its caller follows, feeds and signals.

use std::io::{PipeReader, PipeWriter};
use std::os::fd::AsFd;
use std::time::Duration;

use bytes::Bytes;
use gavel_core::{Kilobytes, Live, LiveEvent, OutputStream, Phase, Plan, Step, Usage, Verdict};
use gavel_sandbox::{Cancel, Command, Event, Input, Remote, Report, Sample, Slot};
use parking_lot::Mutex;

use crate::Fault;
use crate::ending::SEARCHED_BYTES;
use crate::execute::execute;
use crate::pipe::pipe;

const SAMPLE_EVERY: Duration = Duration::from_millis(100);

/// The caller's side of one live run, which goes in its [`Hooks`](crate::Hooks).
///
/// The program is built in one of the judge's slots, and then runs in a slot of its own, so that
/// it keeps nobody waiting while it waits for a person. The caller bounds how many do.
pub struct Console {
    stdin: PipeReader,
    remote: Remote,
    on_event: Box<dyn Fn(LiveEvent) + Send + Sync>,
}

impl Console {
    /// Also returns the program's standard input. The program's writes wait for `on_event`.
    pub fn new(
        on_event: impl Fn(LiveEvent) + Send + Sync + 'static,
    ) -> Result<(Self, PipeWriter), Fault> {
        let (stdin, keyboard) = pipe().map_err(Fault::cannot_start("a pipe"))?;
        Ok((Self { stdin, remote: Remote::new()?, on_event: Box::new(on_event) }, keyboard))
    }

    /// Signals the program's process group, once it has started.
    pub fn signal(&self, number: i32) {
        self.remote.signal(number);
    }

    pub(crate) fn began(&self, phase: Phase) {
        (self.on_event)(LiveEvent::Began(phase));
    }

    /// Sends events for the output that `step` holds, and then for its end.
    pub(crate) fn ended(&self, phase: Phase, verdict: Verdict, step: &Step) {
        let mut rest = [step.stdout.clone(), step.stderr.clone()];
        let turns = step.turns.iter().chain(&[usize::MAX; 2]);
        let streams = [OutputStream::Stdout, OutputStream::Stderr].into_iter().cycle();
        for (&length, stream) in turns.zip(streams) {
            let bytes = &mut rest[stream as usize];
            self.output(stream, &bytes.split_to(length.min(bytes.len())));
        }
        let (ending, usage) = (step.ending, step.usage.unwrap_or_default());
        (self.on_event)(LiveEvent::Ended { phase, verdict, ending, usage });
    }

    /// Runs a command live. The report keeps only the ends of standard error, to tell why it died.
    pub(crate) fn execute(
        &self,
        command: &Command,
        plan: &Plan,
        slot: &mut Slot,
        cancel: &Cancel,
    ) -> Result<Report, Fault> {
        let errors = Mutex::new(Vec::new());
        let on_event = |event: Event| match event {
            Event::Stdout(bytes) => self.output(OutputStream::Stdout, bytes),
            Event::Stderr(bytes) => {
                keep_ends(&mut errors.lock(), bytes);
                self.output(OutputStream::Stderr, bytes);
            }
            Event::Sample(Sample { cpu_time, wall_time, memory, .. }) => {
                let memory = Kilobytes::from_bytes(memory);
                (self.on_event)(LiveEvent::Used(Usage { cpu_time, wall_time, memory }));
            }
        };
        let sample_every = matches!(plan, Plan::Live(Live { stats: true })).then_some(SAMPLE_EVERY);
        let live = gavel_sandbox::Live { on_event: &on_event, sample_every, remote: &self.remote };
        let stdin = Input::Pipe(self.stdin.as_fd());
        let report =
            execute(&Command { stdin, live: Some(live), ..command.clone() }, slot, cancel)?;
        Ok(Report { stderr: errors.into_inner(), ..report })
    }

    fn output(&self, stream: OutputStream, bytes: &[u8]) {
        for chunk in bytes.chunks(Live::CHUNK_BYTES) {
            (self.on_event)(LiveEvent::Output(stream, Bytes::copy_from_slice(chunk)));
        }
    }
}

fn keep_ends(kept: &mut Vec<u8>, more: &[u8]) {
    kept.extend_from_slice(more);
    if kept.len() > 2 * SEARCHED_BYTES {
        kept.drain(SEARCHED_BYTES..kept.len() - SEARCHED_BYTES);
    }
}
