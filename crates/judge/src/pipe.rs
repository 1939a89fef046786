use std::io::{self, PipeReader, PipeWriter};

use rustix::fs::Mode;

const PIPE_BYTES: usize = 1 << 20;

/// A pipe that a sandboxed program can use as one of its standard streams.
pub(crate) fn pipe() -> io::Result<(PipeReader, PipeWriter)> {
    let (reader, writer) = io::pipe()?;
    // Programs run as other users, and may open /dev/stdin by name.
    rustix::fs::fchmod(&reader, Mode::from_raw_mode(0o666))?;
    // A host may refuse, which only means that a writer waits sooner.
    let _ = rustix::pipe::fcntl_setpipe_size(&reader, PIPE_BYTES);
    Ok((reader, writer))
}
