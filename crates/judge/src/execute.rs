use std::io;

use gavel_metrics::HeadStart;
use gavel_sandbox::{Began, Cancel, Command, Exit, Method, Report, Slot};

use crate::Fault;

/// Runs a command. A toolchain that has gone missing is the host's fault, not the program's.
pub(crate) fn execute(
    command: &Command,
    slot: &mut Slot,
    cancel: &Cancel,
) -> Result<Report, Fault> {
    let report = slot.run(command, cancel)?;
    count_head_start(&report.began, command);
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

fn count_head_start(began: &Began, command: &Command) {
    if let Began::ColdAfterFailure(Some(cause)) = began {
        let program = command.head_start.as_ref().and_then(|it| it.argv.first());
        tracing::warn!(?program, "runs will start cold for a while: {cause}");
    }
    gavel_metrics::started_ahead(match began {
        Began::Cold => return,
        Began::Ahead(Method::Fork) => HeadStart::Forked,
        Began::Ahead(Method::Wait) => HeadStart::Waiting,
        Began::ColdAfterFailure(_) => HeadStart::Failed,
    });
}
