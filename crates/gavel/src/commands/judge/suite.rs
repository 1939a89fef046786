//! A suite of unit tests, read from a file or from a project's folder.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, bail, ensure};
use gavel_core::{Attachment, Data, FilePath, Suite};
use gavel_packages::MAX_ENTRIES;

/// Tools fill these folders, and no test needs them.
const PRODUCTS: [&str; 4] = ["target", "build", "node_modules", "__pycache__"];
const MAX_BYTES: u64 = 256 << 20;

/// The tests at `path`, for a `solution` that is to be saved under `wanted`.
pub(super) fn read(
    framework: &str,
    path: &Path,
    solution: &Path,
    wanted: Option<&str>,
) -> Result<Suite> {
    let unreadable = |path: &Path| format!("cannot read {}", path.display());
    let path = fs::canonicalize(path).with_context(|| unreadable(path))?;
    let solution = fs::canonicalize(solution).with_context(|| unreadable(solution))?;
    let (root, mut found) = match path.parent().filter(|_| path.is_file()) {
        Some(folder) => (folder, vec![path.clone()]),
        None => (path.as_path(), files_beneath(&path).with_context(|| unreadable(&path))?),
    };
    found.retain(|file| *file != solution);
    found.sort();

    let own_name = Path::new(solution.file_name().unwrap_or_default());
    let usual = solution.strip_prefix(root).ok().filter(|_| path.is_dir()).unwrap_or(own_name);
    let solution_file = name(wanted.map_or(usual, Path::new))?;
    let (mut files, mut size) = (Vec::new(), 0);
    for file in found {
        let path = name(file.strip_prefix(root)?)?;
        // A project's own solution or stub makes way.
        if !path.collides_with(&solution_file) {
            size += fs::metadata(&file).with_context(|| unreadable(&file))?.len();
            ensure!(size <= MAX_BYTES, "the tests are larger than {} MB", MAX_BYTES >> 20);
            let content = Data::Inline(fs::read(&file).with_context(|| unreadable(&file))?.into());
            files.push(Attachment { path, content, executable: false });
        }
    }
    ensure!(!files.is_empty(), "{} has no tests beside the solution", path.display());
    let (framework, solution_file) = (framework.to_owned(), Some(solution_file));
    Ok(Suite { framework, files, solution_file, hidden: false })
}

fn name(path: &Path) -> Result<FilePath> {
    match FilePath::new(&path.to_string_lossy()) {
        Ok(name) if Suite::may_hold(&name) => Ok(name),
        Ok(_) => bail!("{path:?} cannot be the name of a file in a suite"),
        Err(reason) => bail!("{path:?} {reason}"),
    }
}

/// Links to folders are not followed.
fn files_beneath(root: &Path) -> io::Result<Vec<PathBuf>> {
    let (mut files, mut folders, mut count) = (Vec::new(), vec![root.to_owned()], 0);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            count += 1;
            if count > MAX_ENTRIES {
                return Err(io::Error::other(format!(
                    "it has over {MAX_ENTRIES} files and folders"
                )));
            } else if name.starts_with('.') {
                continue;
            } else if entry.path().is_file() {
                files.push(entry.path());
            } else if entry.file_type()?.is_dir() && !PRODUCTS.contains(&name.as_str()) {
                folders.push(entry.path());
            }
        }
    }
    Ok(files)
}
