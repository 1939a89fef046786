//! The rules for colour and for closed pipes, which every command shares.

use std::env;
use std::io::{self, IsTerminal};

/// The exit code that a shell reports for a program that SIGPIPE ended.
pub const READER_LEFT: u8 = 141;

pub fn has_colour(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && env::var_os("NO_COLOR").is_none_or(|it| it.is_empty())
}

/// A reader such as `head` may leave early, and that is no error to report.
pub fn has_reader_left(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|it| it.kind() == io::ErrorKind::BrokenPipe)
}
