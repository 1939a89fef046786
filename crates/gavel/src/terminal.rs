//! What every command does about terminals and pipes.

use std::env;
use std::io::{self, IsTerminal};

/// What a shell gives for a program that SIGPIPE ended.
pub const READER_LEFT: u8 = 141;

pub fn has_colour(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && env::var_os("NO_COLOR").is_none_or(|it| it.is_empty())
}

/// A reader such as `head` may leave early, and that is no error to report.
pub fn has_reader_left(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|it| it.kind() == io::ErrorKind::BrokenPipe)
}
