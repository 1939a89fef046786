use gavel_core::{File, FileKind, FilePath, Kilobytes, unix_text};

use crate::{ArchiveError, read_zip};

/// A multi-file program, which brings its own scripts to build and run it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Project {
    /// The files are in the order of [`read_zip`].
    pub files: Vec<File>,
    pub compile_script: Option<FilePath>,
    pub run_script: FilePath,
}

impl Project {
    /// Finds the scripts among a program's files.
    pub fn of_files(mut files: Vec<File>) -> Result<Self, ArchiveError> {
        let run_script = prepare_script(&mut files, ["run", "run.sh"]);
        let compile_script = prepare_script(&mut files, ["compile", "compile.sh"]);
        Ok(Self { files, compile_script, run_script: run_script.ok_or(ArchiveError::NoRunScript)? })
    }
}

/// Unpacks a multi-file program, which may have been zipped with one folder around it.
pub fn read_project(zip: &[u8], cap: Kilobytes) -> Result<Project, ArchiveError> {
    Project::of_files(without_enclosing_folder(read_zip(zip, cap)?))
}

/// The files of [`read_zip`], as seen from inside the one folder that holds them all, if any.
pub fn without_enclosing_folder(files: Vec<File>) -> Vec<File> {
    let Some((folder, rest)) = files.split_first() else { return files };
    let inner = |file: &File| Some(File { path: file.path.beneath(&folder.path)?, ..file.clone() });
    match rest.iter().map(inner).collect() {
        Some(inner_files) if folder.kind == FileKind::Folder => inner_files,
        _ => files,
    }
}

/// Finds the first of `names` that is a file, and makes it text that a shell can read.
fn prepare_script(files: &mut [File], names: [&str; 2]) -> Option<FilePath> {
    let index = names.into_iter().find_map(|name| {
        files.iter().position(|file| file.path.as_str() == name && file.kind != FileKind::Folder)
    })?;
    let script = &mut files[index];
    script.content = unix_text(&script.content).into();
    Some(script.path.clone())
}
