//! A run that its caller follows, feeds and signals.

use std::io::{PipeReader, PipeWriter};
use std::os::fd::AsFd;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use gavel_core::{
    Kilobytes, Live, LiveEvent, Options, Outcome, OutputStream, Stage, TestCase, Usage,
};
use gavel_sandbox::{Command, Event, Input, Remote, Report, Sample, Sandbox, Slot};

use crate::program::{Program, execute};
use crate::run::Streams;
use crate::verdict::{self, LAST_WORDS_BYTES};
use crate::{Cancel, Fault, Hooks, interaction};

const SAMPLE_EVERY: Duration = Duration::from_millis(100);

/// The caller's side of one live run, which goes in its [`Hooks`]. The request must be
/// [detailed](Options::detailed).
///
/// The program is built in one of the judge's slots, and then runs in a slot of its own, so that
/// it keeps nobody waiting while it waits for a person. The caller bounds how many do.
pub struct Console {
    stdin: PipeReader,
    remote: Remote,
    on_event: Box<dyn Fn(LiveEvent) + Send + Sync>,
}

impl Console {
    /// Also gives the program's standard input. While `on_event` blocks, the program's writes do.
    pub fn new(
        on_event: impl Fn(LiveEvent) + Send + Sync + 'static,
    ) -> Result<(Self, PipeWriter), Fault> {
        let cannot = |cause| Fault::CannotStart { program: "a pipe".to_owned(), cause };
        let (stdin, keyboard) = interaction::pipe().map_err(cannot)?;
        Ok((Self { stdin, remote: Remote::new()?, on_event: Box::new(on_event) }, keyboard))
    }

    /// Signals the program's process group, once it has started.
    pub fn signal(&self, number: i32) {
        self.remote.signal(number);
    }

    pub(crate) fn before_build(&self, program: &Program) {
        if program.tools.recipe.build.is_some() && program.source.is_some() {
            (self.on_event)(LiveEvent::Began(Stage::Build));
        }
    }

    /// Tells how the build went, and runs the program if there is one.
    pub(crate) fn after_build(
        &self,
        program: Option<Program>,
        build: Option<&Outcome>,
        options: &Options,
        sandbox: &Sandbox,
        hooks: &Hooks,
    ) -> Result<Outcome, Fault> {
        build.iter().for_each(|build| self.ended(Stage::Build, build));
        let Some(program) = program else { return Ok(verdict::compile_error()) };
        let mut slot = sandbox.slot()?;
        (self.on_event)(LiveEvent::Began(Stage::Run));
        let run = program.run(&TestCase::default(), Streams::OfCase, options, &mut slot, hooks)?;
        let run = Outcome { stderr: Bytes::new(), ..run };
        self.ended(Stage::Run, &run);
        Ok(run)
    }

    /// Tells of the output that `outcome` holds, and then of the rest.
    fn ended(&self, stage: Stage, outcome: &Outcome) {
        let mut rest = Outcome { turns: Vec::new(), ..outcome.clone() };
        let turns = outcome.turns.iter().chain(&[usize::MAX; 2]);
        let streams = [OutputStream::Stdout, OutputStream::Stderr].into_iter().cycle();
        for (&length, stream) in turns.zip(streams) {
            let bytes =
                if stream == OutputStream::Stdout { &mut rest.stdout } else { &mut rest.stderr };
            self.output(stream, &bytes.split_to(length.min(bytes.len())));
        }
        (self.on_event)(LiveEvent::Ended(stage, Box::new(rest)));
    }

    /// The report's standard error is only its two ends, where a runtime says why it died.
    pub(crate) fn execute(
        &self,
        command: &Command,
        options: &Options,
        slot: &mut Slot,
        cancel: &Cancel,
    ) -> Result<Report, Fault> {
        let errors = Mutex::new(Vec::new());
        let on_event = |event: Event| match event {
            Event::Stdout(bytes) => self.output(OutputStream::Stdout, bytes),
            Event::Stderr(bytes) => {
                keep_ends(&mut errors.lock().unwrap_or_else(PoisonError::into_inner), bytes);
                self.output(OutputStream::Stderr, bytes);
            }
            Event::Sample(Sample { cpu_time, wall_time, memory }) => {
                let memory = Kilobytes::from_bytes(memory);
                (self.on_event)(LiveEvent::Used(Usage { cpu_time, wall_time, memory }));
            }
        };
        let sample_every = options.live.is_some_and(|live| live.stats).then_some(SAMPLE_EVERY);
        let live = gavel_sandbox::Live { on_event: &on_event, sample_every, remote: &self.remote };
        let stdin = Input::Pipe(self.stdin.as_fd());
        let report =
            execute(&Command { stdin, live: Some(live), ..command.clone() }, slot, cancel)?;
        Ok(Report { stderr: errors.into_inner().unwrap_or_else(PoisonError::into_inner), ..report })
    }

    fn output(&self, stream: OutputStream, bytes: &[u8]) {
        for chunk in bytes.chunks(Live::CHUNK_BYTES) {
            (self.on_event)(LiveEvent::Output(stream, Bytes::copy_from_slice(chunk)));
        }
    }
}

fn keep_ends(kept: &mut Vec<u8>, more: &[u8]) {
    kept.extend_from_slice(more);
    if kept.len() > 2 * LAST_WORDS_BYTES {
        kept.drain(LAST_WORDS_BYTES..kept.len() - LAST_WORDS_BYTES);
    }
}
