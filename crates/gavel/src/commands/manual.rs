//! Shell completions and man pages, made from the command lines themselves.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};
use clap::Command;
use clap_complete::Shell;

pub fn print_completions(shell: Shell, program: Command) -> Result<()> {
    io::stdout().write_all(&completions(shell, program)).context("cannot print")
}

/// Writes each file where a system looks for it, beneath a folder such as `/usr/share`.
pub fn write_all(share: &Path, programs: impl IntoIterator<Item = Command>) -> Result<()> {
    let folder = |name| {
        let path = share.join(name);
        fs::create_dir_all(&path).map(|()| path)
    };
    let write = |program: Command| {
        let name = program.get_name();
        for (shell, place, file) in [
            (Shell::Bash, "bash-completion/completions", name.to_owned()),
            (Shell::Fish, "fish/vendor_completions.d", format!("{name}.fish")),
            (Shell::Zsh, "zsh/vendor-completions", format!("_{name}")),
        ] {
            fs::write(folder(place)?.join(file), completions(shell, program.clone()))?;
        }
        clap_mangen::generate_to(program, folder("man/man1")?)
    };
    let written = programs.into_iter().try_for_each(write);
    written.with_context(|| format!("cannot write to {}", share.display()))
}

/// The script is built in memory, since the generator panics when it cannot write.
fn completions(shell: Shell, mut program: Command) -> Vec<u8> {
    let (name, mut script) = (program.get_name().to_owned(), Vec::new());
    clap_complete::generate(shell, &mut program, name, &mut script);
    script
}
