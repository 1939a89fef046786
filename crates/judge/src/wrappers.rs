//! Gives a runtime its options when a multi-file program's own script starts it.
//!
//! A JVM or Node.js would otherwise size itself to the host. The JVM reads options from the
//! environment too, but then says so on standard error.

use gavel_core::{Limits, join_words};
use gavel_sandbox::{Bundle, Command, Slot};

use crate::Fault;
use crate::tools::Tools;

const FOLDER: &str = ".wrappers";

/// Puts a script first on `PATH` for each program that has options. It starts the real one.
pub(crate) fn add(
    command: &mut Command,
    tools: &Tools,
    slot: &Slot,
    limits: &Limits,
) -> Result<(), Fault> {
    let mut scripts = Vec::new();
    let path = tools.path();
    for companion in &tools.companions {
        for (name, options) in &companion.recipe.script_options {
            let search = join_words(std::slice::from_ref(&path));
            let options = join_words(&companion.variables(slot, limits).command(options));
            let real = format!("$(PATH={search} command -v {name})");
            scripts.push((name, format!("#!/bin/sh\nexec \"{real}\" {options} \"$@\"\n")));
        }
    }
    if scripts.is_empty() {
        return Ok(());
    }
    let mut files = Bundle::builder()?;
    files.folder(FOLDER)?;
    for (name, script) in scripts {
        files.file(format!("{FOLDER}/{name}"), script.as_bytes(), true)?;
    }
    command.files.push(files.finish()?);
    command.env.retain(|(name, _)| name != "PATH");
    let folder = slot.box_dir().join(FOLDER);
    command.env.push(("PATH".into(), format!("{}:{path}", folder.display()).into()));
    Ok(())
}
