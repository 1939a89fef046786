//! The build: a sandbox of its own, from which only the working folder comes back.

mod cache;

use std::time::Duration;

use bytes::Bytes;
use gavel_core::{FilePath, Kilobytes, Limits, Options, Outcome};
use gavel_languages::Minimums;
use gavel_sandbox::{Exit, Limit, Report, Slot};

pub(crate) use self::cache::Builds;
use crate::program::{Program, execute};
use crate::tools::Tools;
use crate::{Cancel, Fault, arguments, verdict, wrappers};

/// For each file that a build writes. Compilers write far more than programs may.
const FILE_SIZE: Kilobytes = Kilobytes(64 * 1024);
/// For all that a build adds to the working folder.
const PRODUCTS_SIZE: Kilobytes = Kilobytes(128 * 1024);
const OUTPUT_SIZE: Kilobytes = Kilobytes(4096);

pub(crate) struct Build<'a> {
    /// Absent when the build failed.
    pub program: Option<Program<'a>>,
    /// Both of the compiler's streams.
    pub output: Bytes,
    /// Only for a detailed request.
    pub outcome: Option<Box<Outcome>>,
    /// The compiler did not end by itself, so another try may go better.
    pub was_stopped: bool,
}

impl<'a> Program<'a> {
    pub(crate) fn build(
        self,
        options: &Options,
        slot: &mut Slot,
        cancel: &Cancel,
    ) -> Result<Build<'a>, Fault> {
        let (Some(step), Some(source)) = (&self.tools.recipe.build, &self.source) else {
            let (program, output) = (Some(self), Bytes::new());
            return Ok(Build { program, output, outcome: None, was_stopped: false });
        };
        let mut report = self.compile(step, source, options, slot, cancel)?;
        if self.may_blame_warm_up(&report) {
            let tools = &Tools { warm: None, ..self.tools.clone() };
            report =
                Program { tools, ..self.clone() }.compile(step, source, options, slot, cancel)?;
        }
        gavel_metrics::built(self.tools.language.id(), report.wall_time);
        let was_stopped = report.exceeded.is_some() || !matches!(report.exit, Exit::Code(_));
        let program = report.kept.take().map(|files| Self { files, ..self });
        let outcome = options.detailed.then(|| Box::new(verdict::of_build(&report)));
        if let Some(outcome) = &outcome {
            report.stdout = outcome.output();
        }
        Ok(Build { program, output: output(report).into(), outcome, was_stopped })
    }

    fn compile(
        &self,
        step: &gavel_languages::Build,
        source: &FilePath,
        options: &Options,
        slot: &mut Slot,
        cancel: &Cancel,
    ) -> Result<Report, Fault> {
        let limits = limits(options, step.at_least);
        let mut variables = self.variables(slot, &limits);
        let words = options.compiler_options.as_deref();
        let words = arguments::expand("compiler_options", words, &self.files)?;
        let Tools { recipe, toolchain, .. } = self.tools;
        let words = recipe.build_options(options, toolchain.version.as_deref(), words);
        variables.set_words("options", words);
        let sources = [source].into_iter().chain(&options.more_sources);
        variables.set_words("source", sources.map(ToString::to_string).collect());

        let template = recipe.build_command(options.effective_convention());
        let mut command = self.command(template, &variables, &limits, slot);
        wrappers::add(&mut command, self.tools, slot, &limits)?;
        command.stderr_to_stdout = !options.detailed;
        command.keep_order = options.detailed;
        command.keep_box = Some(self.files.size()? + PRODUCTS_SIZE.bytes());
        execute(&command, slot, cancel)
    }

    /// A warm-up must not change which programs compile.
    fn may_blame_warm_up(&self, report: &Report) -> bool {
        let warm = self.tools.recipe.warm.as_ref().filter(|_| self.tools.warm.is_some());
        let signs = warm.and_then(|warm| warm.retry_cold.as_ref());
        report.kept.is_none()
            && signs.is_some_and(|signs| signs.is_in(&report.stdout) || signs.is_in(&report.stderr))
    }
}

/// What the request sets, or else the server's maxima, raised to what the language needs.
fn limits(options: &Options, at_least: Minimums) -> Limits {
    let Options { ceilings, build_limits: own, .. } = options;
    Limits {
        cpu_time: own
            .cpu_time
            .unwrap_or(ceilings.cpu_time.max(Duration::from_secs(at_least.cpu_seconds))),
        cpu_extra_time: Duration::ZERO,
        wall_time: own
            .wall_time
            .unwrap_or(ceilings.wall_time.max(Duration::from_secs(at_least.wall_seconds))),
        memory: own.memory.unwrap_or(ceilings.memory.max(at_least.memory)),
        stack: ceilings.stack,
        processes: ceilings.processes.max(at_least.processes),
        open_files: None,
        file_size: FILE_SIZE,
        output: own.output.or(Some(OUTPUT_SIZE.bytes())),
        ..Limits::default()
    }
}

/// The compiler's words, and why it was stopped if it could not say so itself.
fn output(report: Report) -> Vec<u8> {
    let reason = match (report.exceeded, report.exit) {
        (Some(Limit::CpuTime | Limit::WallTime), _) => {
            return b"Compilation time limit exceeded.".to_vec();
        }
        (Some(Limit::Memory), _) => "Compilation memory limit exceeded.".to_owned(),
        (Some(Limit::Output), _) => "Compilation output limit exceeded.".to_owned(),
        (Some(Limit::FileSize), _) => "Compilation file size limit exceeded.".to_owned(),
        (None, Exit::Signal(signal)) => format!("Compilation was ended by signal {signal}."),
        (None, Exit::NotStarted(errno)) => {
            format!("Compilation could not start: {}.", std::io::Error::from_raw_os_error(errno))
        }
        (None, Exit::Code(_)) => return report.stdout,
    };
    let mut output = report.stdout;
    // A cap can cut a character in half, and the reason must not make that the middle of the text.
    output.truncate(gavel_core::whole_length(&output));
    if output.last().is_some_and(|&byte| byte != b'\n') {
        output.push(b'\n');
    }
    output.extend(reason.bytes());
    output
}
