use std::fmt::{self, Write};

/// The number of bytes that are quoted on each side of a difference.
pub(super) const EXCERPT_BYTES: usize = 40;

/// Where an output first departs from the expected one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    /// The line in the program's output, counted from 1.
    pub line: usize,
    /// The column in characters, counted from 1.
    pub column: usize,
    expected: String,
    found: String,
}

/// What one side holds where the two differ.
pub(super) enum Piece<'a> {
    /// Text that differs from the other side's at this offset.
    Text(&'a [u8], usize),
    EmptyLine,
    End,
}

impl<'a> Piece<'a> {
    pub(super) fn line(text: &'a [u8], at: usize) -> Self {
        if text.is_empty() { Self::EmptyLine } else { Self::Text(text, at) }
    }

    /// The rest of one side, which is its end if nothing is left.
    pub(super) fn stretch(text: &'a [u8], at: usize) -> Self {
        if text.is_empty() { Self::End } else { Self::Text(text, at) }
    }

    fn describe(&self) -> String {
        match *self {
            Self::Text(text, at) => quote(text, at),
            Self::EmptyLine => "an empty line".to_owned(),
            Self::End => "the end of the output".to_owned(),
        }
    }
}

impl Difference {
    pub(super) fn new(output: &[u8], offset: usize, expected: Piece, found: Piece) -> Self {
        let before = &output[..character_start(output, offset)];
        let line = before.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
        Self {
            line: 1 + before.iter().filter(|&&byte| byte == b'\n').count(),
            column: 1 + line.iter().filter(|&&byte| !continues_character(byte)).count(),
            expected: expected.describe(),
            found: found.describe(),
        }
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { line, column, expected, found } = self;
        write!(formatter, "Line {line}, column {column}: expected {expected}, found {found}")
    }
}

/// The text around `at`, with an escape for all that cannot be seen.
fn quote(text: &[u8], at: usize) -> String {
    let start = character_start(text, at.saturating_sub(EXCERPT_BYTES));
    let end = character_start(text, text.len().min(at + EXCERPT_BYTES));
    let mut quoted = String::from(if start > 0 { "...\"" } else { "\"" });
    for chunk in text[start..end].utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                '\'' => quoted.push(character),
                _ => quoted.extend(character.escape_debug()),
            }
        }
        let _ = write!(quoted, "{}", chunk.invalid().escape_ascii());
    }
    quoted + if end < text.len() { "\"..." } else { "\"" }
}

fn character_start(text: &[u8], offset: usize) -> usize {
    let starts_here = |&start: &usize| text.get(start).is_none_or(|&it| !continues_character(it));
    let start = (offset.saturating_sub(3)..=offset).rev().find(starts_here);
    // A stray continuation byte is no part of the ASCII character before it.
    start.filter(|&start| text.get(start).is_some_and(|it| !it.is_ascii())).unwrap_or(offset)
}

fn continues_character(byte: u8) -> bool {
    byte & 0xc0 == 0x80
}
