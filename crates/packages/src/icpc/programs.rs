//! A package's programs: a file or a folder, whose names tell its language.

use bytes::Bytes;
use gavel_core::{Argument, Attachment, Data, FilePath, Kilobytes, LanguageId, unix_text};
use gavel_languages::{Catalogue, Language};

use super::error::{PackageError, Result, unsupported};
use super::metadata::Constants;
use super::tree::{Child, Tree};

/// The most that all of a package's programs may take together, since they are held in memory.
pub(super) const MAX_SIZE: Kilobytes = Kilobytes(16 * 1024);
const MAX_FILES: usize = 256;

/// The folder that a program with its own scripts is put in, and the scripts that call those.
const OWN_FOLDER: &str = "program";
const COMPILE: &str = "cd program && { [ ! -e build ] || ./build; } && chmod +x run\n";
const RUN: &str = "cd program && exec ./run \"$@\"\n";

/// A program, in the parts that a request takes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sources {
    pub language: LanguageId,
    pub source: Option<Bytes>,
    pub files: Vec<Attachment>,
    /// The arguments name the program's further sources.
    pub build_arguments: Vec<Argument>,
}

/// The language that a file's name stands for.
pub fn language_of<'a>(
    catalogue: &'a Catalogue,
    name: &str,
    source: &[u8],
) -> Option<&'a Language> {
    let first_line = source.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let is_python2 =
        first_line.starts_with(b"#!") && first_line.windows(7).any(|it| it == b"python2");
    catalogue.by_extension(match name.rsplit_once('.')?.1 {
        "py" if is_python2 => "py2",
        ending => ending,
    })
}

pub(super) struct Reader<'a> {
    pub catalogue: &'a Catalogue,
    pub constants: &'a Constants,
    /// What is left of [`MAX_SIZE`].
    pub room: Kilobytes,
}

struct Part {
    name: String,
    content: Bytes,
    executable: bool,
}

impl Reader<'_> {
    /// Whether a file by this name makes its folder a program.
    pub(super) fn is_code(&self, name: &str) -> bool {
        is_script(name) || self.language(name, b"").is_some()
    }

    fn language(&self, name: &str, source: &[u8]) -> Option<&Language> {
        let is_data = name.contains('/') || name.ends_with(".txt") || name.ends_with(".out");
        language_of(self.catalogue, name, source).filter(|_| !is_data)
    }

    /// The program that `files` make up. `path` names it in errors.
    pub(super) fn read(&mut self, tree: &mut Tree, path: &str, files: &[Child]) -> Result<Sources> {
        if files.len() > MAX_FILES {
            return Err(PackageError::TooMany { most: MAX_FILES, what: "files in one program" });
        }
        let mut parts = Vec::new();
        for Child { name, path, executable, .. } in files {
            let content = Bytes::from(self.constants.read(tree, path, self.room)?);
            self.room.0 -= Kilobytes::from_bytes(content.len() as u64).0;
            parts.push(Part { name: name.clone(), content, executable: *executable });
        }
        if parts.iter().any(|part| is_script(&part.name)) {
            self.with_scripts(parts)
        } else {
            self.in_one_language(path, parts)
        }
    }

    fn with_scripts(&self, parts: Vec<Part>) -> Result<Sources> {
        let Some(language) = self.catalogue.iter().find(|it| it.is_multi_file()) else {
            return unsupported("build and run scripts");
        };
        let own = parts.into_iter().map(|Part { name, content, executable }| {
            let is_text = is_script(&name) && !content.contains(&0);
            let content = if is_text { unix_text(&content).into() } else { content };
            let executable = executable || is_script(&name);
            Part { name: format!("{OWN_FOLDER}/{name}"), content, executable }
        });
        let ours = [("compile", COMPILE), ("run", RUN)].map(|(name, script)| Part {
            name: name.to_owned(),
            content: script.into(),
            executable: true,
        });
        let files = own.chain(ours).map(attachment).collect::<Result<_>>()?;
        Ok(Sources { language: language.id(), source: None, files, build_arguments: Vec::new() })
    }

    fn in_one_language(&self, path: &str, mut parts: Vec<Part>) -> Result<Sources> {
        let mut sources: Vec<_> = (parts.iter().enumerate())
            .filter_map(|(index, it)| Some((index, self.language(&it.name, &it.content)?)))
            .collect();
        // Shell scripts beside a program are its author's tools.
        if sources.iter().any(|(_, language)| language.slug() != Some("bash")) {
            sources.retain(|(_, language)| language.slug() != Some("bash"));
        }
        let Some(&(first, language)) = sources.first() else {
            return Err(PackageError::invalid(path, "has no source in a known language"));
        };
        if sources.iter().any(|(_, other)| other.id() != language.id()) {
            return unsupported(format_args!("a program in several languages ({path})"));
        }

        let is_linked = matches!(language.slug(), Some("c" | "cpp"));
        let find = |test: &dyn Fn(&Part) -> bool| {
            sources.iter().map(|&(index, _)| index).find(|&index| test(&parts[index]))
        };
        let says = |part: &Part, text: &str| String::from_utf8_lossy(&part.content).contains(text);
        let main = find(&|part| Some(part.name.as_str()) == language.source_file())
            .or_else(|| find(&|part| part.name.starts_with("__main__.")))
            .or_else(|| find(&|part| part.name.starts_with("main.")))
            .or((sources.len() == 1 || is_linked).then_some(first))
            .or_else(|| find(&|part| says(part, "void main") || says(part, "__main__")))
            .ok_or_else(|| PackageError::invalid(path, "has several sources and no main one"))?;
        let others = sources.iter().filter(|(index, _)| is_linked && *index != main);
        let others: Vec<_> = others.map(|&(index, _)| parts[index].name.clone()).collect();
        Ok(Sources {
            language: language.id(),
            source: Some(parts.remove(main).content),
            files: parts.into_iter().map(attachment).collect::<Result<_>>()?,
            build_arguments: others.into_iter().map(Argument::literal).collect(),
        })
    }
}

fn is_script(name: &str) -> bool {
    matches!(name, "build" | "run")
}

fn attachment(Part { name, content, executable }: Part) -> Result<Attachment> {
    let path = FilePath::new(&name).map_err(|reason| PackageError::invalid(&name, reason))?;
    Ok(Attachment { path, content: Data::Inline(content), executable })
}
