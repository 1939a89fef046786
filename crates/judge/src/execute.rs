use std::io;

use gavel_sandbox::{Cancel, Command, Exit, Report, Slot};

use crate::Fault;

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
