//! Lays out a program's files, and makes the commands that build and run them.

use std::collections::BTreeMap;
use std::path::Path;

use bytes::Bytes;
use gavel_core::{
    Attachment, Convention, ExcessStderr, File, FileKind, FilePath, Function, InvalidPath,
    JuryProgram, LanguageTerms, Limits, Program, Request, unix_text,
};
use gavel_languages::{Harness, Run, Source, Template, Variables, host_memory};
use gavel_packages::{Project, read_zip, without_enclosing_folder};
use gavel_sandbox::{Bundle, Command, Slot};

use crate::head_start::Eligibility;
use crate::suite_files::SuiteFiles;
use crate::tools::Tools;
use crate::{Fault, Hooks, sources};

/// The kernel takes no argument of over 128 KB.
const MAX_LIBRARY_PATH_BYTES: usize = 64 * 1024;

/// A program's files and tools. No run can change the files, so one build serves many runs.
#[derive(Clone)]
pub(crate) struct PreparedProgram<'a> {
    pub tools: &'a Tools<'a>,
    pub layout: Layout,
}

/// A program's files, and the part that some of them play.
#[derive(Clone)]
pub(crate) struct Layout {
    pub files: Bundle,
    /// The file that the build is given. A multi-file program may have nothing to build.
    pub source: Option<FilePath>,
    /// The file of a solution that a grader starts.
    pub graded_source: Option<FilePath>,
    /// The further sources that the build is given.
    pub other_sources: Vec<String>,
    /// The file or class that the run starts.
    pub entry: String,
    pub is_bare_script: bool,
    /// The working folder and the libraries that came with the source, joined by colons.
    pub library_path: String,
    pub head_starts: Eligibility,
}

impl Layout {
    fn new(
        tools: &Tools,
        files: &[File],
        source: Option<FilePath>,
        entry: String,
    ) -> Result<Self, Fault> {
        let (is_bare_script, library_path) = (false, String::new());
        let (files, head_starts) = (bundle(files, &tools.library_links())?, Eligibility::default());
        let (graded_source, other_sources) = (None, Vec::new());
        Ok(Self {
            files,
            source,
            graded_source,
            other_sources,
            entry,
            is_bare_script,
            library_path,
            head_starts,
        })
    }
}

impl<'a> PreparedProgram<'a> {
    pub(crate) fn of_request(
        tools: &'a Tools,
        request: &Request,
        hooks: &Hooks,
    ) -> Result<Self, Fault> {
        let program = &request.program;
        let mut files = match program.archive.as_deref().unwrap_or_default() {
            [] => Vec::new(),
            archive => read_zip(archive, request.max_files_size)
                .map_err(|reason| Fault::invalid("the archive", reason))?,
        };
        if tools.language.is_multi_file() {
            files = without_enclosing_folder(files);
        }
        let mut files = with_attachments(files, &program.files, hooks)?;
        let terms = LanguageTerms::among(&request.tests.terms.languages, tools.language.main_id());
        let of_problem = with_attachments(Vec::new(), terms.map_or(&[], |it| &it.files), hooks)?;
        of_problem.iter().for_each(|file| put(&mut files, file.clone()));
        let source = program.source.as_deref().unwrap_or_default();
        let convention = program.build.convention;
        if let Some(((harness, _), function)) =
            tools.harness.as_ref().zip(request.tests.function.as_ref())
        {
            return Self::of_function(tools, harness, function, source, files);
        }
        if let Some(((runner, _), suite)) = tools.runner.as_ref().zip(request.tests.suite.as_ref())
        {
            let suite = (suite, request.tests.hides_suite());
            let SuiteFiles { source: file, others } =
                SuiteFiles::gather((tools.language, runner), suite, source, files, hooks)?;
            let entry = file.path.to_string();
            return Self::around(tools, Source { file, entry, is_bare_script: false }, others);
        }
        match &program.source_name {
            Some(name) => Self::of_source(tools, source, Some(name), convention, files),
            None if convention == Convention::Contest && !tools.language.is_multi_file() => {
                let name = terms.and_then(|terms| terms.solution_name.as_ref());
                Self::of_solution(tools, program, files, &of_problem, name)
            }
            None => Self::of_files(tools, source, convention, files),
        }
    }

    /// A solution is built from all of its sources, and a grader among them may start it.
    fn of_solution(
        tools: &'a Tools,
        program: &Program,
        mut files: Vec<File>,
        of_problem: &[File],
        name: Option<&FilePath>,
    ) -> Result<Self, Fault> {
        let language = tools.language;
        let prepare = |sent| language.source_under(Convention::Contest, sent).map_err(misnamed);
        let mut main = prepare(program.source.as_deref().unwrap_or_default())?;
        let starting = sources::starting_file(language, &main.file, &files, of_problem).cloned();
        // A Java source chooses its own name, which must not let it replace a file of the problem.
        let unless_taken =
            |own: File| of_problem.iter().find(|it| it.path == own.path).cloned().unwrap_or(own);
        let mut graded_source = None;
        if let Some(starting) = &starting {
            let path = sources::name_beside_grader(language, &main.file, name).map_err(misnamed)?;
            graded_source = Some(path.clone());
            put(&mut files, unless_taken(File { path, ..main.file }));
            main = renamed(prepare(&starting.content)?, &starting.path);
        } else {
            main.file = unless_taken(main.file);
        }
        put(&mut files, main.file.clone());
        let others =
            sources::others(tools.recipe, &files, &main.file.path, &program.build.arguments);
        let mut prepared = Self::around(tools, main, files)?;
        (prepared.layout.graded_source, prepared.layout.other_sources) = (graded_source, others);
        Ok(prepared)
    }

    pub(crate) fn of_jury(
        tools: &'a Tools,
        spec: &JuryProgram,
        hooks: &Hooks,
    ) -> Result<Self, Fault> {
        let source = spec.source.as_ref().map(|source| hooks.bytes(source)).transpose()?;
        let files = with_attachments(Vec::new(), &spec.files, hooks)?;
        Self::of_files(tools, &source.unwrap_or_default(), Convention::Standard, files)
    }

    /// The language's own hello world.
    pub(crate) fn hello(tools: &'a Tools) -> Result<Self, Fault> {
        let hello = &tools.recipe.hello;
        let script = tools.language.is_multi_file().then(|| text_file("run", hello)).transpose()?;
        Self::of_files(tools, hello.as_bytes(), Convention::Standard, script.into_iter().collect())
    }

    /// Files of the language's own, with no source among them.
    pub(crate) fn of_texts(
        tools: &'a Tools,
        texts: &BTreeMap<String, String>,
    ) -> Result<Self, Fault> {
        let files = texts.iter().map(|(name, content)| text_file(name, content));
        let files = files.collect::<Result<Vec<_>, _>>()?;
        Ok(Self { tools, layout: Layout::new(tools, &files, None, String::new())? })
    }

    fn of_files(
        tools: &'a Tools,
        source: &[u8],
        convention: Convention,
        files: Vec<File>,
    ) -> Result<Self, Fault> {
        if !tools.language.is_multi_file() {
            return Self::of_source(tools, source, None, convention, files);
        }
        let project = Project::of_files(files).map_err(|why| Fault::invalid("the archive", why))?;
        let entry = project.run_script.to_string();
        Ok(Self {
            tools,
            layout: Layout::new(tools, &project.files, project.compile_script, entry)?,
        })
    }

    fn of_source(
        tools: &'a Tools,
        sent: &[u8],
        name: Option<&FilePath>,
        convention: Convention,
        files: Vec<File>,
    ) -> Result<Self, Fault> {
        let source = tools.language.source_under(convention, sent).map_err(misnamed)?;
        let path = name.unwrap_or(&source.file.path).clone();
        Self::around(tools, renamed(source, &path), files)
    }

    fn of_function(
        tools: &'a Tools,
        harness: &Harness,
        function: &Function,
        sent: &[u8],
        mut files: Vec<File>,
    ) -> Result<Self, Fault> {
        let (source, more) =
            harness.glue.join(&String::from_utf8_lossy(&unix_text(sent)), function);
        for (name, content) in more {
            put(&mut files, text_file(name, &content)?);
        }
        let (file, entry) =
            (text_file(&harness.source_file, &source)?, harness.source_file.clone());
        Self::around(tools, Source { file, entry, is_bare_script: false }, files)
    }

    /// The source among `files`, with those that its language adds.
    fn around(tools: &'a Tools, source: Source, mut files: Vec<File>) -> Result<Self, Fault> {
        let Source { file, entry, is_bare_script } = source;
        let source = Some(file.path.clone());
        let support = tools.recipe.files.iter().map(|(name, content)| text_file(name, content));
        for own in support.chain([Ok(file)]) {
            put(&mut files, own?);
        }
        let library_path = library_path(&files, &tools.recipe.library_extensions)?;
        let layout =
            Layout { is_bare_script, library_path, ..Layout::new(tools, &files, source, entry)? };
        Ok(Self { tools, layout })
    }

    pub(crate) fn run_template(&self) -> &'a [Template] {
        let Run { command, bare_script_command, .. } = &self.tools.recipe.run;
        bare_script_command.as_ref().filter(|_| self.layout.is_bare_script).unwrap_or(command)
    }

    pub(crate) fn variables(&self, slot: &Slot, limits: &Limits) -> Variables {
        let mut variables = self.tools.variables(slot, limits);
        variables.set("source", self.layout.source.as_ref().map_or("", FilePath::as_str));
        variables.set_entry(&self.layout.entry);
        let installed = self.tools.ecosystem().and_then(|it| it.library_path.as_ref());
        let installed = installed.map(|it| format!(":{}", variables.text(it))).unwrap_or_default();
        variables.set("library_path", format!("{}{installed}", self.layout.library_path));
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
            cpu_time: limits.cpu_time.max(limits.kill_cpu_time),
            main_process_time_only: limits.main_process_time_only,
            wall_time: limits.wall_time,
            memory: limits.memory.bytes(),
            address_space: None,
            // The C library maps a stack of this size for each thread, and the kernel refuses a
            // mapping that is larger than the host's memory.
            stack: limits.stack.bytes().min(host_memory().bytes() / 8 * 7),
            processes: limits.processes,
            open_files: limits.open_files,
            file_size: limits.file_size.bytes(),
            output: limits.output_bytes,
        };
        Command {
            env: self.tools.environment(slot, limits),
            toolchain: self.tools.folders(template),
            excess_stderr: match limits.excess_stderr {
                ExcessStderr::EndsRun | ExcessStderr::CountsAsOutput => {
                    gavel_sandbox::ExcessStderr::EndsRun
                }
                ExcessStderr::IsDiscarded => gavel_sandbox::ExcessStderr::IsDiscarded,
            },
            files: vec![self.layout.files.clone()],
            ..Command::new(variables.command(template), sandbox_limits)
        }
    }
}

fn renamed(mut source: Source, name: &FilePath) -> Source {
    if source.entry == source.file.path.as_str() {
        source.entry = name.to_string();
    }
    source.file.path = name.clone();
    source
}

fn with_attachments(
    mut files: Vec<File>,
    attachments: &[Attachment],
    hooks: &Hooks,
) -> Result<Vec<File>, Fault> {
    for attachment in attachments {
        put(&mut files, hooks.load(attachment)?);
    }
    Ok(files)
}

fn library_path(files: &[File], extensions: &[String]) -> Result<String, Fault> {
    let is_library = |path: &&str| {
        path.rsplit_once('.').is_some_and(|(_, ending)| extensions.iter().any(|it| it == ending))
    };
    let mut libraries: Vec<_> =
        files.iter().map(|file| file.path.as_str()).filter(is_library).collect();
    libraries.sort_unstable();
    libraries.insert(0, ".");
    let joined = libraries.join(":");
    if joined.len() > MAX_LIBRARY_PATH_BYTES {
        let reason = format!("has libraries whose names take over {MAX_LIBRARY_PATH_BYTES} bytes");
        return Err(Fault::invalid("the list of files", reason));
    }
    Ok(joined)
}

/// Adds a file, in place of whatever is in its way.
fn put(files: &mut Vec<File>, new: File) {
    files.retain(|old| {
        let needs_it_as_folder =
            old.kind != FileKind::Folder && new.path.beneath(&old.path).is_some();
        old.path != new.path && old.path.beneath(&new.path).is_none() && !needs_it_as_folder
    });
    files.push(new);
}

fn text_file(name: &str, content: &str) -> Result<File, Fault> {
    let content = Bytes::copy_from_slice(content.as_bytes());
    Ok(File { path: FilePath::new(name).map_err(misnamed)?, kind: FileKind::Regular, content })
}

fn misnamed(reason: InvalidPath) -> Fault {
    Fault::invalid("a file name in the language's definition", reason)
}

/// A link gives way to the program's own file or folder of that name.
fn bundle(files: &[File], links: &[(&str, String)]) -> Result<Bundle, Fault> {
    let mut builder = Bundle::builder()?;
    for (name, target) in links {
        if !files.iter().any(|file| Path::new(file.path.as_str()).starts_with(name)) {
            builder.link(name, target)?;
        }
    }
    for File { path, kind, content } in files {
        match kind {
            FileKind::Folder => builder.folder(path.as_str())?,
            _ => builder.file(path.as_str(), content, *kind == FileKind::Executable)?,
        }
    }
    Ok(builder.finish()?)
}
