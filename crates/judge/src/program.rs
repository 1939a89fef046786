//! A program's files with the tools for them, and the way from there to an outcome.

use std::io;

use bytes::Bytes;
use gavel_core::{
    File, FileKind, FilePath, InvalidPath, Kilobytes, Limits, Outcome, Request, Usage, Verdict,
};
use gavel_languages::{Source, Template, Variables};
use gavel_packages::{Project, read_project, read_zip};
use gavel_sandbox::{Bundle, Command, Exit, Report, Slot};

use crate::build::Build;
use crate::run::Case;
use crate::tools::Tools;
use crate::{Cancel, Fault, verdict};

/// Files that no run can change, so it can be built once and run any number of times.
pub(crate) struct Program<'a> {
    pub tools: &'a Tools<'a>,
    pub files: Bundle,
    /// What the build is given. A multi-file program may have nothing to build.
    pub source: Option<FilePath>,
    /// What the run starts.
    pub entry: String,
    pub is_bare_script: bool,
}

impl<'a> Program<'a> {
    pub(crate) fn of_request(tools: &'a Tools, request: &Request) -> Result<Self, Fault> {
        let archive = request.archive.as_deref().unwrap_or_default();
        let cap = request.options.ceilings.unpacked_size;
        let refused = |reason| Fault::invalid("additional_files", reason);
        if tools.language.is_multi_file() {
            return Self::of_project(tools, read_project(archive, cap).map_err(refused)?);
        }
        let others = if archive.is_empty() {
            Vec::new()
        } else {
            read_zip(archive, cap).map_err(refused)?
        };
        Self::of_source(tools, request.source.as_deref().unwrap_or_default(), others)
    }

    /// The language's own hello world.
    pub(crate) fn hello(tools: &'a Tools) -> Result<Self, Fault> {
        let hello = &tools.recipe.hello;
        if !tools.language.is_multi_file() {
            return Self::of_source(tools, hello.as_bytes(), Vec::new());
        }
        let script = text_file("run", hello)?;
        let run_script = script.path.clone();
        Self::of_project(tools, Project { files: vec![script], compile_script: None, run_script })
    }

    fn of_source(tools: &'a Tools, sent: &[u8], mut files: Vec<File>) -> Result<Self, Fault> {
        let Source { file, entry, is_bare_script } =
            tools.language.source(sent).map_err(misnamed)?;
        let source = Some(file.path.clone());
        let support = tools.recipe.files.iter().map(|(name, content)| text_file(name, content));
        for own in support.chain([Ok(file)]) {
            let own = own?;
            files.retain(|other| other.path != own.path && other.path.beneath(&own.path).is_none());
            files.push(own);
        }
        Ok(Self { tools, files: bundle(&files)?, source, entry, is_bare_script })
    }

    fn of_project(tools: &'a Tools, project: Project) -> Result<Self, Fault> {
        Ok(Self {
            tools,
            files: bundle(&project.files)?,
            source: project.compile_script,
            entry: project.run_script.to_string(),
            is_bare_script: false,
        })
    }

    /// Builds once, then runs as often as the request says or until a run is not accepted.
    pub(crate) fn judge(
        self,
        request: &Request,
        slot: &mut Slot,
        cancel: &Cancel,
    ) -> Result<Outcome, Fault> {
        let language_version = self.tools.toolchain.version.clone();
        let Build { program, output } = self.build(&request.options, slot, cancel)?;
        let outcome = match program {
            Some(program) => program.run_repeatedly(request, slot, cancel)?,
            None => verdict::compile_error(),
        };
        Ok(Outcome { compile_output: output, language_version, ..outcome })
    }

    fn run_repeatedly(
        &self,
        request: &Request,
        slot: &mut Slot,
        cancel: &Cancel,
    ) -> Result<Outcome, Fault> {
        let case = Case {
            stdin: request.stdin.as_deref().unwrap_or_default(),
            arguments: request.options.arguments.as_deref(),
            expected_output: request.expected_output.as_deref(),
        };
        let (mut runs, mut total) = (0, Usage::default());
        loop {
            let outcome = self.run(&case, &request.options, slot, cancel)?;
            let last = outcome.usage.unwrap_or_default();
            runs += 1;
            total.cpu_time += last.cpu_time;
            total.memory.0 += last.memory.0;
            if runs >= request.options.runs || outcome.verdict != Verdict::Accepted {
                let memory = Kilobytes(total.memory.0 / u64::from(runs));
                let usage = Some(Usage { cpu_time: total.cpu_time / runs, memory, ..last });
                return Ok(Outcome { usage, ..outcome });
            }
        }
    }

    pub(crate) fn variables(&self, slot: &Slot, limits: &Limits) -> Variables {
        let mut variables = self.tools.variables(slot, limits);
        variables.set("source", self.source.as_ref().map_or("", FilePath::as_str));
        variables.set("entry", &self.entry);
        variables
    }

    /// A command on this program's files, under `limits` as they stand.
    pub(crate) fn command(
        &self,
        template: &[Template],
        variables: &Variables,
        limits: &Limits,
        slot: &Slot,
    ) -> Command<'static> {
        let sandbox_limits = gavel_sandbox::Limits {
            cpu_time: limits.cpu_time.max(limits.cpu_extra_time),
            main_process_time_only: limits.per_process_time,
            wall_time: limits.wall_time,
            memory: limits.memory.bytes(),
            address_space: None,
            stack: limits.stack.bytes(),
            processes: limits.processes,
            file_size: limits.file_size.bytes(),
            output: limits.file_size.bytes(),
        };
        Command {
            env: self.tools.environment(slot, limits),
            toolchain: self.tools.folders(),
            files: vec![self.files.clone()],
            ..Command::new(variables.command(template), sandbox_limits)
        }
    }
}

/// Runs a command. A toolchain that has gone missing is the host's fault, not the program's.
pub(crate) fn execute(
    command: &Command,
    slot: &mut Slot,
    cancel: &Cancel,
) -> Result<Report, Fault> {
    let report = slot.run(command, cancel)?;
    if let (Exit::NotStarted(errno), Some(program)) = (report.exit, command.argv.first()) {
        let cause = io::Error::from_raw_os_error(errno);
        let is_ours = program.as_encoded_bytes().starts_with(b"/");
        if is_ours
            && matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied)
        {
            return Err(Fault::CannotStart { program: program.display().to_string(), cause });
        }
    }
    Ok(report)
}

fn text_file(name: &str, content: &str) -> Result<File, Fault> {
    let content = Bytes::copy_from_slice(content.as_bytes());
    Ok(File { path: FilePath::new(name).map_err(misnamed)?, kind: FileKind::Regular, content })
}

fn misnamed(reason: InvalidPath) -> Fault {
    Fault::invalid("a file name in the language's definition", reason)
}

fn bundle(files: &[File]) -> Result<Bundle, Fault> {
    let mut builder = Bundle::builder()?;
    for File { path, kind, content } in files {
        match kind {
            FileKind::Folder => builder.folder(path.as_str())?,
            _ => builder.file(path.as_str(), content, *kind == FileKind::Executable)?,
        }
    }
    Ok(builder.finish()?)
}
