//! Keeps a stranger's folder out of the places where toolchains are looked for.
//!
//! Gavel asks each toolchain for its version outside the sandbox. Editors and package managers put
//! a project's own folders, such as `.venv/bin` and `node_modules/.bin`, on `PATH`.

use std::env;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

/// Starts this program again if `PATH` or `HOME` leads into the working folder, without those
/// entries. That is the safe way to change the environment, and it covers every child process.
pub fn exclude_working_folder() -> Result<()> {
    // A working folder that has been deleted holds nothing.
    let Ok(working_folder) = env::current_dir() else { return Ok(()) };
    let home = env::home_dir();
    let has_relative_home = home.as_deref().is_some_and(Path::is_relative);
    let home = home.filter(|home| home.is_absolute()).and_then(|home| home.canonicalize().ok());
    // The home folder and those above it hold the user's own toolchains.
    let is_own = working_folder.parent().is_none()
        || home.is_some_and(|home| home.starts_with(&working_folder));
    let path = env::var_os("PATH");
    let (dropped, kept): (Vec<_>, Vec<_>) = (path.iter().flat_map(env::split_paths))
        .partition(|entry| entry.is_relative() || (!is_own && leads_into(entry, &working_folder)));
    if dropped.is_empty() && !has_relative_home {
        return Ok(());
    }

    for entry in dropped.iter().filter(|entry| entry.is_absolute() && entry.exists()) {
        let note = "is left out of PATH, since it is in the working folder";
        let _ = writeln!(io::stderr(), "note: {} {note}", entry.display());
    }
    let mut command = Command::new(env::current_exe().context("cannot find this program")?);
    command.args(env::args_os().skip(1)).env_remove("PATH");
    if !kept.is_empty() {
        command.env("PATH", env::join_paths(kept)?);
    }
    if has_relative_home {
        command.env_remove("HOME");
    }
    Err(command.exec()).context("cannot start again with a safe PATH")
}

/// Each ancestor is checked, since a link inside `folder` may lead out of it again.
fn leads_into(path: &Path, folder: &Path) -> bool {
    path.ancestors().any(|part| part.canonicalize().is_ok_and(|real| real.starts_with(folder)))
}
