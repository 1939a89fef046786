//! Checkers and interactors: programs of the problem's, each run in a sandbox of its own.

mod icpc;
mod testlib;

use std::io::BufRead;
use std::os::fd::BorrowedFd;
use std::time::Duration;

use gavel_core::{
    Amount, Answer, Ceilings, Data, JuryProgram, Kilobytes, Limits, Options, Protocol, TestCase,
};
use gavel_sandbox::{
    Bundle, Collect, Command, EntryKind, ExcessStderr, Exit, Input, Limit, OutputPipe, Report, Slot,
};

use crate::build::{Build, Builds};
use crate::program::{Program, execute};
use crate::slots::Slots;
use crate::tools::Tools;
use crate::{Fault, Hooks};

/// A case's files, in a folder beside the program's own.
const INPUT: &str = "gavel-case/input";
const ANSWER: &str = "gavel-case/answer";
const OUTPUT: &str = "gavel-case/output";
const FEEDBACK: &str = "gavel-case/feedback";
/// Where, in the feedback folder, a testlib interactor writes for the checker.
const NOTES: &str = "notes";

/// For each file or stream that one writes, unless the program itself may write more.
const FILE_SIZE: Kilobytes = Kilobytes(8 * 1024);
const MAX_MESSAGE_CHARACTERS: usize = 2000;
/// Stands between the cause of a failure and the juror's own words.
const BEFORE_WORDS: &str = ": ";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Ruling {
    /// With the fraction of the points that was earned, and the jury's words.
    Accepted(Amount, Words),
    Rejected(Words),
    /// The jury's own fault: a cause, which may be [`explained`] by what the juror wrote.
    Failed(String),
}

/// What a juror says of a run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Words {
    pub for_all: Option<String>,
    /// These may quote the juror's source or the answer.
    pub for_judges: Option<String>,
}

impl Words {
    pub(crate) fn for_all(message: Option<String>) -> Self {
        Self { for_all: message, for_judges: None }
    }

    /// Parts the cause of a failure from the juror's own words.
    pub(crate) fn of_failure(failure: &str) -> Self {
        let (cause, words) = failure.split_once(BEFORE_WORDS).unzip();
        Self {
            for_all: Some(cause.unwrap_or(failure).to_owned()),
            for_judges: words.map(str::to_owned),
        }
    }
}

/// A built checker or interactor.
pub(crate) struct Juror<'a> {
    role: &'static str,
    pub protocol: Protocol,
    program: Program<'a>,
    limits: Limits,
    /// The longest that the judged program can last.
    program_time: Duration,
}

/// What came of an interactor's run.
pub(crate) struct Heard {
    pub ruling: Ruling,
    /// What it wrote for a checker.
    pub notes: Vec<u8>,
    pub cpu_time: Duration,
    /// How often it stopped to wait.
    pub waits: u64,
}

/// What it takes to build jurors.
pub(crate) struct Workshop<'a> {
    pub builds: &'a Builds,
    pub slots: &'a Slots,
    pub options: &'a Options,
    pub hooks: &'a Hooks<'a>,
}

impl Workshop<'_> {
    /// The inner error says why it does not build.
    pub(crate) fn juror<'a>(
        &self,
        role: &'static str,
        spec: &JuryProgram,
        tools: &'a Tools,
    ) -> Result<Result<Juror<'a>, String>, Fault> {
        let Build { program, output, .. } =
            self.builds.juror(spec, tools, self.hooks.cancel, || {
                let ceilings = build_ceilings(ceilings(self.options));
                let options = Options { ceilings, ..build_options(spec) };
                let program = Program::of_jury(tools, spec, self.hooks)?;
                program.build(&options, self.slots.wait().jury()?, self.hooks.cancel)
            })?;
        let Some(program) = program else {
            let shown = words(&output).filter(|_| !spec.hidden);
            return Ok(Err(explained(format!("The {role} does not compile"), shown)));
        };
        let (limits, protocol) = (limits(self.options), spec.protocol);
        // The sandbox allows as much again on a busy host.
        let program_time = self.options.limits.wall_time.saturating_mul(2);
        Ok(Ok(Juror { role, protocol, program, limits, program_time }))
    }
}

pub(crate) fn build_options(spec: &JuryProgram) -> Options {
    Options {
        compiler_options: spec.compiler_options.clone(),
        optimize: true,
        ..Options::default()
    }
}

/// The usual libraries for checkers are slow to compile, and the build is cached.
fn build_ceilings(ceilings: Ceilings) -> Ceilings {
    Ceilings {
        cpu_time: ceilings.cpu_time.max(Duration::from_secs(60)),
        wall_time: ceilings.wall_time.max(Duration::from_secs(120)),
        memory: ceilings.memory.max(Kilobytes(1024 * 1024)),
        ..ceilings
    }
}

/// Anyone may send a juror with a request, so only a stored problem's go beyond the server's maxima.
fn ceilings(options: &Options) -> Ceilings {
    match options.problem {
        Some(_) => options.ceilings.for_problem_jury(),
        None => options.ceilings,
    }
}

/// The ceilings, and never less than the judged program has.
fn limits(options: &Options) -> Limits {
    let (limits, ceilings) = (&options.limits, ceilings(options));
    Limits {
        cpu_time: ceilings.cpu_time.max(limits.cpu_time),
        cpu_extra_time: Duration::ZERO,
        wall_time: ceilings.wall_time.max(limits.wall_time),
        memory: ceilings.memory.max(limits.memory),
        stack: ceilings.stack.max(limits.stack),
        processes: ceilings.processes,
        file_size: FILE_SIZE.max(limits.file_size),
        output: None,
        open_files: None,
        ..Limits::default()
    }
}

impl Juror<'_> {
    pub(crate) fn check(
        &self,
        case: &TestCase,
        output: &[u8],
        slot: &mut Slot,
        hooks: &Hooks,
    ) -> Result<Ruling, Fault> {
        let output = answer_of(case, hooks)?.counterpart(output);
        let (as_file, stdin) = match self.protocol {
            Protocol::Testlib => (Some(output), &[][..]),
            Protocol::Icpc => (None, output),
        };
        let command = self.command(case, as_file, slot, hooks)?;
        let command = Command { stdin: Input::Bytes(stdin), ..command };
        self.rule(case, &execute(&command, slot, hooks.cancel)?)
    }

    /// Runs as an interactor.
    pub(crate) fn talk(
        &self,
        case: &TestCase,
        input: BorrowedFd,
        output: &OutputPipe,
        slot: &mut Slot,
        hooks: &Hooks,
    ) -> Result<Heard, Fault> {
        let command = self.command(case, None, slot, hooks)?;
        let mut command = Command { stdin: Input::Pipe(input), stdout: Some(output), ..command };
        // A program that never stops asking must not make the interactor break a limit first.
        command.limits.wall_time = self.limits.wall_time.saturating_add(self.program_time);
        command.limits.cpu_time = self.limits.cpu_time.saturating_add(self.program_time);
        command.excess_stderr = ExcessStderr::IsDiscarded;
        let report = execute(&command, slot, hooks.cancel)?;
        let notes = Feedback(report.kept.as_ref()).read(NOTES)?.unwrap_or_default();
        Ok(Heard {
            ruling: self.rule(case, &report)?,
            notes,
            cpu_time: report.cpu_time,
            waits: report.waits,
        })
    }

    fn command(
        &self,
        case: &TestCase,
        output: Option<&[u8]>,
        slot: &Slot,
        hooks: &Hooks,
    ) -> Result<Command<'static>, Fault> {
        let mut files = Bundle::builder()?;
        hooks.add(&mut files, INPUT, &case.input, false)?;
        let answer = answer_of(case, hooks)?;
        let size = case.answer.as_ref().map_or(0, Data::size) - answer.mark.len() as u64;
        files.file_from(ANSWER, answer.text, size, false)?;
        output.map(|output| files.file(OUTPUT, output, false)).transpose()?;
        files.folder(FEEDBACK)?;

        let (paths, flags) = match (self.protocol, output) {
            (Protocol::Icpc, _) => {
                ([INPUT, ANSWER, &format!("{FEEDBACK}/")], &case.validator_flags[..])
            }
            (Protocol::Testlib, Some(_)) => ([INPUT, OUTPUT, ANSWER], &[][..]),
            (Protocol::Testlib, None) => ([INPUT, &format!("{FEEDBACK}/{NOTES}"), ANSWER], &[][..]),
        };
        let variables = self.program.variables(slot, &self.limits);
        let template = self.program.run_template();
        let mut command = self.program.command(template, &variables, &self.limits, slot);
        command.argv.extend(paths.map(|path| slot.box_dir().join(path).into_os_string()));
        command.argv.extend(flags.iter().map(Into::into));
        command.files.push(files.finish()?);
        let most_bytes = self.limits.file_size.bytes().saturating_mul(2);
        command.collect = Some(Collect::Folder { path: FEEDBACK.into(), most_bytes });
        Ok(command)
    }

    fn rule(&self, case: &TestCase, report: &Report) -> Result<Ruling, Fault> {
        let feedback = Feedback(report.kept.as_ref());
        let uncaught_error = &self.program.tools.recipe.run.uncaught_error;
        let has_crashed = || uncaught_error.as_ref().is_some_and(|it| it.is_in(&report.stderr));
        let ruled = match (report.exceeded, report.exit, self.protocol) {
            (Some(Limit::CpuTime | Limit::WallTime), ..) => Err("ran out of time".to_owned()),
            (Some(Limit::Memory), ..) => Err("ran out of memory".to_owned()),
            (Some(Limit::Output | Limit::FileSize), ..) => Err("wrote too much".to_owned()),
            (_, Exit::Signal(signal), _) => Err(format!("was ended by signal {signal}")),
            (_, Exit::NotStarted(_), _) => Err("cannot be executed".to_owned()),
            _ if report.kept.is_none() => Err("left no readable feedback folder".to_owned()),
            (_, Exit::Code(code), Protocol::Testlib) => {
                testlib::rule(code, &report.stderr, has_crashed)
            }
            (_, Exit::Code(code), Protocol::Icpc) => {
                icpc::rule(code, &icpc::Files::read(&feedback)?, case)
            }
        };
        let failure = match ruled {
            Ok(ruling) => return Ok(ruling),
            Err(failure) => format!("The {} {failure}", self.role),
        };
        let said = feedback.read(icpc::JUDGE_MESSAGE)?.unwrap_or_default();
        Ok(Ruling::Failed(explained(failure, words(&[&said[..], &report.stderr].concat()))))
    }
}

/// A case with no answer has an empty one here.
fn answer_of<'a>(
    case: &'a TestCase,
    hooks: &Hooks,
) -> Result<Answer<Box<dyn BufRead + 'a>>, Fault> {
    let saved = match &case.answer {
        Some(answer) => hooks.reader(answer)?,
        None => Box::new(std::io::empty()),
    };
    Answer::new(saved).map_err(Fault::Data)
}

/// The files that a juror left in its feedback folder.
struct Feedback<'a>(Option<&'a Bundle>);

impl Feedback<'_> {
    fn read(&self, name: &str) -> Result<Option<Vec<u8>>, Fault> {
        let Some(bundle) = self.0 else { return Ok(None) };
        let entry = bundle.entries()?.into_iter().find(|entry| {
            entry.path.as_os_str() == name
                && matches!(entry.kind, EntryKind::File | EntryKind::Executable)
        });
        Ok(entry.map(|entry| bundle.read(&entry)).transpose()?)
    }
}

/// What a juror wrote, as a message.
fn words(written: &[u8]) -> Option<String> {
    Some(shortened(String::from_utf8_lossy(written).trim())).filter(|text| !text.is_empty())
}

pub(crate) fn shortened(message: &str) -> String {
    message.chars().take(MAX_MESSAGE_CHARACTERS).collect()
}

pub(crate) fn explained(failure: String, words: Option<String>) -> String {
    words.map_or(failure.clone(), |words| format!("{failure}{BEFORE_WORDS}{words}"))
}

#[cfg(test)]
mod tests {
    use gavel_core::ProblemVersion;

    use super::*;

    #[test]
    fn only_a_stored_problems_jurors_go_beyond_the_maxima() {
        let mut options = Options::default();
        options.limits.memory = Kilobytes(16_000);
        options.ceilings.cpu_time = Duration::from_secs(15);
        options.ceilings.wall_time = Duration::from_secs(20);
        options.ceilings.memory = Kilobytes(512_000);
        let given = |options: &Options| {
            let Limits { cpu_time, wall_time, memory, .. } = limits(options);
            (cpu_time.as_secs(), wall_time.as_secs(), memory.0)
        };
        assert_eq!(given(&options), (15, 20, 512_000));
        let (id, version) = ("a".to_owned(), "1".to_owned());
        options.problem = Some(ProblemVersion { id, version, cases: 1, languages: Vec::new() });
        assert_eq!(given(&options), (60, 120, 2_097_152));
    }
}
