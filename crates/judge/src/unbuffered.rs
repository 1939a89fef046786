//! Makes a program's output leave as it is printed.
//!
//! A terminal would hold back what has no newline, and make programs print colours.

use gavel_core::Limits;
use gavel_sandbox::{Bundle, Command, Slot, UNBUFFERING_LIBRARY};

use crate::Fault;
use crate::tools::Tools;

const LIBRARY_NAME: &str = ".unbuffer.so";

/// Preloads a library for what prints through C or C++, and sets what other runtimes heed.
pub(crate) fn unbuffer(
    command: &mut Command,
    tools: &Tools,
    slot: &Slot,
    limits: &Limits,
) -> Result<(), Fault> {
    let mut library = Bundle::builder()?;
    library.file(LIBRARY_NAME, UNBUFFERING_LIBRARY, true)?;
    command.files.push(library.finish()?);
    if let Some(head_start) = &mut command.head_start {
        head_start.files.push((LIBRARY_NAME.to_owned(), UNBUFFERING_LIBRARY.to_vec()));
    }

    let mut set = |name: &str, value| {
        command.env.retain(|(known, _)| known != name);
        command.env.push((name.into(), value));
    };
    set("LD_PRELOAD", slot.box_dir().join(LIBRARY_NAME).into());
    // AddressSanitizer would refuse to start behind another library.
    set("ASAN_OPTIONS", "verify_asan_link_order=0".into());
    for tools in tools.all() {
        let variables = tools.variables(slot, limits);
        for (name, value) in &tools.recipe.unbuffered_env {
            set(name, variables.text(value).into());
        }
    }
    Ok(())
}
