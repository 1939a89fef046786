//! A package's programs: a file or a folder, whose names tell its language.

use bytes::Bytes;
use gavel_core::{
    Argument, Attachment, Data, File, FileKind, FilePath, JuryProgram, Kilobytes, LanguageId,
    Protocol, unix_text,
};
use gavel_languages::{Catalogue, Language};

use crate::BlobFolder;
use crate::constants::Constants;
use crate::package_error::{PackageError, Result, unsupported};
use crate::python::is_python_2;
use crate::tree::{Child, Tree};

/// The most that all of a package's programs may take together, since they are held in memory.
const MAX_SIZE: Kilobytes = Kilobytes(16 * 1024);
const MAX_FILES: usize = 256;

/// The folder that a program with its own scripts is put in, and the scripts that call those.
const OWN_FOLDER: &str = "program";
const COMPILE: &str = "cd program && { [ ! -e build ] || ./build; } && chmod +x run\n";
const RUN: &str = "cd program && exec ./run \"$@\"\n";

/// One of a package's own solutions that cannot be judged.
#[derive(Debug)]
pub struct SkippedSolution {
    pub name: String,
    pub reason: String,
}

/// A program, in the parts that a request takes.
pub(crate) struct Sources {
    pub language: LanguageId,
    /// A program with its own scripts has no main source.
    pub main: Option<File>,
    pub files: Vec<Attachment>,
    /// The further sources that a C or C++ compiler must be given.
    linked: Vec<Argument>,
}

impl Sources {
    /// The program as a checker, an interactor or a grader, with its files stored in `blobs`.
    pub(crate) fn into_jury(self, protocol: Protocol, blobs: &BlobFolder) -> Result<JuryProgram> {
        let Self { language, main, files, linked: build_arguments } = self;
        let source = main.map(|main| blobs.put(&main.content[..])).transpose()?.map(Data::Stored);
        let files = stored(files, blobs)?;
        Ok(JuryProgram { protocol, language, source, files, build_arguments, hidden: true })
    }
}

pub(crate) fn stored(mut files: Vec<Attachment>, blobs: &BlobFolder) -> Result<Vec<Attachment>> {
    for file in &mut files {
        if let Data::Inline(bytes) = &file.content {
            file.content = Data::Stored(blobs.put(&bytes[..])?);
        }
    }
    Ok(files)
}

/// What a package says of a program, in place of what its files' names would tell.
#[derive(Clone, Copy, Default)]
pub(crate) struct Stated<'a> {
    pub language: Option<&'a Language>,
    /// The main file's name, with or without its ending.
    pub entry: Option<&'a str>,
}

/// The language that a file's name stands for.
pub fn language_of<'a>(
    catalogue: &'a Catalogue,
    name: &str,
    source: &[u8],
) -> Option<&'a Language> {
    catalogue.by_extension(match name.rsplit_once('.')?.1 {
        "py" if is_run_by(source, "python2") => "py2",
        ending => ending,
    })
}

fn is_run_by(source: &[u8], interpreter: &str) -> bool {
    let first_line = source.split(|&byte| byte == b'\n').next().unwrap_or_default();
    first_line.starts_with(b"#!") && String::from_utf8_lossy(first_line).contains(interpreter)
}

pub(crate) struct Reader<'a> {
    pub catalogue: &'a Catalogue,
    constants: &'a Constants,
    /// Whether the format is old enough for `.py` to have meant Python 2.
    is_legacy: bool,
    /// What is left of [`MAX_SIZE`].
    room: Kilobytes,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(catalogue: &'a Catalogue, constants: &'a Constants, is_legacy: bool) -> Self {
        Self { catalogue, constants, is_legacy, room: MAX_SIZE }
    }

    /// Whether a file by this name makes its folder a program.
    pub(crate) fn is_code(&self, name: &str) -> bool {
        is_script(name) || self.language(name, b"").is_some()
    }

    fn language(&self, name: &str, source: &[u8]) -> Option<&'a Language> {
        match name.rsplit_once('.')?.1 {
            "txt" | "out" => None,
            // The ICPC format gives this ending to Prolog, whose clauses have a mark of their own.
            "pl" if !is_run_by(source, "perl") && source.windows(2).any(|it| it == b":-") => {
                self.catalogue.by_name("prolog")
            }
            "py" if self.is_legacy && !is_run_by(source, "python3") && is_python_2(source) => {
                self.catalogue.by_extension("py2")
            }
            _ => language_of(self.catalogue, name, source),
        }
    }

    /// Reads files into memory, with their constants filled in.
    pub(crate) fn attachments(
        &mut self,
        tree: &mut Tree,
        files: &[Child],
    ) -> Result<Vec<Attachment>> {
        Ok(self.load(tree, files)?.into_iter().map(attachment).collect())
    }

    fn load(&mut self, tree: &mut Tree, files: &[Child]) -> Result<Vec<File>> {
        if files.len() > MAX_FILES {
            return Err(PackageError::TooMany { most: MAX_FILES, what: "files in one program" });
        }
        let mut parts = Vec::new();
        for Child { name, path, executable, .. } in files {
            let content = Bytes::from(self.constants.read(tree, path, self.room)?);
            self.room.0 -= Kilobytes::from_bytes(content.len() as u64).0;
            parts.push(file(name, content, *executable)?);
        }
        Ok(parts)
    }

    /// The program that `files` make up. `path` names it in errors.
    pub(crate) fn read(
        &mut self,
        tree: &mut Tree,
        path: &str,
        files: &[Child],
        stated: Stated,
    ) -> Result<Sources> {
        let parts = self.load(tree, files)?;
        if parts.iter().any(|part| is_script(part.path.as_str())) {
            self.with_scripts(parts)
        } else {
            self.in_one_language(path, parts, stated)
        }
    }

    fn with_scripts(&self, parts: Vec<File>) -> Result<Sources> {
        let Some(language) = self.catalogue.iter().find(|it| it.is_multi_file()) else {
            return unsupported("build and run scripts");
        };
        let own = parts.into_iter().map(|File { path, kind, content }| {
            let is_text = is_script(path.as_str()) && !content.contains(&0);
            let content = if is_text { unix_text(&content).into() } else { content };
            let executable = kind == FileKind::Executable || is_script(path.as_str());
            file(&format!("{OWN_FOLDER}/{path}"), content, executable)
        });
        let ours = [file("compile", COMPILE.into(), true), file("run", RUN.into(), true)];
        let files = own.chain(ours).map(|file| file.map(attachment)).collect::<Result<_>>()?;
        Ok(Sources { language: language.id(), main: None, files, linked: Vec::new() })
    }

    fn in_one_language(&self, path: &str, mut parts: Vec<File>, stated: Stated) -> Result<Sources> {
        let name = |index: usize| parts[index].path.as_str();
        let entry = (0..parts.len()).find(|&index| {
            let stem = name(index).rsplit_once('.').map(|(stem, _)| stem.replace('/', "."));
            stated.entry.is_some_and(|it| it == name(index) || Some(it) == stem.as_deref())
        });
        let mut sources: Vec<_> = (0..parts.len())
            .filter_map(|index| Some((index, self.language(name(index), &parts[index].content)?)))
            .collect();
        // What is in a folder is a library or data, unless there is nothing else. Shell scripts
        // beside a program are its author's tools.
        let is_on_top = |&(index, _): &(usize, &Language)| !name(index).contains('/');
        let is_no_tool = |(_, language): &(usize, &Language)| language.slug() != Some("bash");
        for test in [&is_on_top as &dyn Fn(&_) -> bool, &is_no_tool] {
            if sources.iter().any(test) {
                sources.retain(test);
            }
        }
        let lone = (parts.len() == 1).then_some(0);
        let first = entry.or(sources.first().map(|(index, _)| *index)).or(lone);
        let of_first = first.and_then(|it| self.language(name(it), &parts[it].content));
        let Some((first, language)) = first.zip(stated.language.or(of_first)) else {
            return Err(PackageError::invalid(path, "has no source in a known language"));
        };
        // The two Pythons are told apart by what a file says, which not every file of one does.
        let is_foreign = |other: &Language| other.source_file() != language.source_file();
        if entry.is_some() || stated.language.is_some() {
            sources.retain(|(_, other)| !is_foreign(other));
        } else if sources.iter().any(|(_, other)| is_foreign(other)) {
            return unsupported(format_args!("a program in several languages ({path})"));
        }

        let is_linked = matches!(language.slug(), Some("c" | "cpp"));
        let find = |test: &dyn Fn(&File) -> bool| {
            sources.iter().map(|&(index, _)| index).find(|&index| test(&parts[index]))
        };
        let says = |part: &File, text: &str| String::from_utf8_lossy(&part.content).contains(text);
        let main = entry
            .or_else(|| find(&|part| Some(part.path.as_str()) == language.source_file()))
            .or_else(|| find(&|part| part.path.as_str().starts_with("__main__.")))
            .or_else(|| find(&|part| language.starts_program(part)))
            .or(is_linked.then_some(first))
            .or_else(|| find(&|part| ["__main__", " main("].iter().any(|it| says(part, it))))
            // With nothing to go by, the format's own tools start the first.
            .unwrap_or(first);
        let others = sources.iter().filter(|(index, _)| is_linked && *index != main);
        let linked = others.map(|&(index, _)| Argument::literal(name(index))).collect();
        let main = Some(parts.remove(main));
        let files = parts.into_iter().map(attachment).collect();
        Ok(Sources { language: language.main_id(), main, files, linked })
    }
}

fn is_script(name: &str) -> bool {
    matches!(name, "build" | "run")
}

fn file(name: &str, content: Bytes, executable: bool) -> Result<File> {
    let path = FilePath::new(name).map_err(|reason| PackageError::invalid(name, reason))?;
    Ok(File {
        path,
        kind: if executable { FileKind::Executable } else { FileKind::Regular },
        content,
    })
}

fn attachment(File { path, kind, content }: File) -> Attachment {
    Attachment { path, content: Data::Inline(content), executable: kind == FileKind::Executable }
}
