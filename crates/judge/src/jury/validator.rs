//! Runs a built checker or interactor on one case.

use std::io::BufRead;
use std::os::fd::BorrowedFd;
use std::time::Duration;

use gavel_core::{Answer, Data, Ending, File, FileKind, Limits, Protocol, TestCase};
use gavel_sandbox::{Bundle, Collect, Command, ExcessStderr, Input, OutputPipe, Report, Slot};

use super::feedback::Feedback;
use super::{icpc, testlib};
use crate::ending::ending;
use crate::execute::execute;
use crate::program::PreparedProgram;
use crate::ruling::{Messages, Ruling, message};
use crate::{Fault, Hooks};

/// A case's files are in a folder beside the validator's own files.
const INPUT: &str = "gavel-case/input";
const ANSWER: &str = "gavel-case/answer";
const OUTPUT: &str = "gavel-case/output";
const FEEDBACK: &str = "gavel-case/feedback";
/// The file in the feedback folder in which a testlib interactor writes for the checker.
const NOTES: &str = "notes";

/// A built checker, interactor or grader.
#[derive(Clone)]
pub(crate) struct Validator<'a> {
    pub role: &'static str,
    pub protocol: Protocol,
    pub program: PreparedProgram<'a>,
    pub limits: Limits,
    /// The longest that the judged program can last.
    pub program_time: Duration,
    /// What it left in its feedback folder in the pass before.
    pub feedback: Vec<File>,
}

/// What came of an interactor's run.
pub(crate) struct InteractorRun {
    pub ruling: Ruling,
    /// The text that the interactor wrote for a checker.
    pub notes: Vec<u8>,
    pub cpu_time: Duration,
    /// The number of times that the interactor stopped to wait.
    pub waits: u64,
}

impl Validator<'_> {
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

    pub(crate) fn interact(
        &self,
        case: &TestCase,
        input: BorrowedFd,
        output: &OutputPipe,
        slot: &mut Slot,
        hooks: &Hooks,
    ) -> Result<InteractorRun, Fault> {
        let command = self.command(case, None, slot, hooks)?;
        let mut command = Command { stdin: Input::Pipe(input), stdout: Some(output), ..command };
        // A program that never stops asking must not make the interactor break a limit first.
        command.limits.wall_time = self.limits.wall_time.saturating_add(self.program_time);
        command.limits.cpu_time = self.limits.cpu_time.saturating_add(self.program_time);
        command.excess_stderr = ExcessStderr::IsDiscarded;
        let report = execute(&command, slot, hooks.cancel)?;
        let notes = Feedback(report.kept.as_ref()).read(NOTES)?.unwrap_or_default();
        let Report { cpu_time, waits, .. } = report;
        Ok(InteractorRun { ruling: self.rule(case, &report)?, notes, cpu_time, waits })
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
        for File { path, kind, content } in &self.feedback {
            match (kind, format!("{FEEDBACK}/{path}")) {
                (FileKind::Folder, path) => files.folder(path)?,
                (_, path) => files.file(path, content, *kind == FileKind::Executable)?,
            }
        }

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
        let ruled = match (ending(report), self.protocol) {
            (Ending::Exited(_), _) if report.kept.is_none() => {
                Err("left no readable feedback folder".to_owned())
            }
            (Ending::Exited(code), Protocol::Testlib) => {
                testlib::rule(code, &report.stderr, case, has_crashed)
            }
            (Ending::Exited(code), Protocol::Icpc) => {
                icpc::rule(code, &icpc::Files::read(&feedback)?, case)
            }
            (Ending::NotStarted(_), _) => Err("cannot be executed".to_owned()),
            (ending, _) => Err(ending.to_string()),
        };
        ruled.or_else(|failure| {
            let written = feedback.read(icpc::JUDGE_MESSAGE)?.unwrap_or_default();
            Ok(Ruling::Failed(Messages {
                for_all: Some(format!("The {} {failure}", self.role)),
                for_judges: message(&[&written[..], &report.stderr].concat()),
            }))
        })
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
