use std::io::{self, BufRead};

use super::difference::{Difference, Piece};
use super::{common_length, is_space};
use crate::TokenRules;

/// Compares the tokens between runs of white space.
pub fn compare_tokens(
    output: &[u8],
    mut expected: impl BufRead,
    rules: &TokenRules,
) -> io::Result<Option<Difference>> {
    let (mut start, mut wanted) = (0, Vec::new());
    loop {
        for spaces in [true, false] {
            read_run(&mut expected, spaces, &mut wanted)?;
            let found = run(&output[start..], spaces);
            let equal = match spaces {
                true => !rules.space_sensitive || found == wanted,
                false => rules.accept(found, &wanted),
            };
            if !equal {
                let at = common_length(found, &wanted);
                let piece = |text| match spaces {
                    true => Piece::Text(text, at),
                    false => Piece::stretch(text, at),
                };
                return Ok(Some(Difference::new(output, start, piece(&wanted), piece(found))));
            }
            start += found.len();
        }
        if wanted.is_empty() {
            return Ok(None);
        }
    }
}

/// The white space that `text` starts with, or else the token.
fn run(text: &[u8], spaces: bool) -> &[u8] {
    &text[..text.iter().position(|&byte| is_space(byte) != spaces).unwrap_or(text.len())]
}

fn read_run(reader: &mut impl BufRead, spaces: bool, into: &mut Vec<u8>) -> io::Result<()> {
    into.clear();
    loop {
        let buffered = reader.fill_buf()?;
        let part = run(buffered, spaces);
        let (length, is_whole) = (part.len(), part.is_empty() || part.len() < buffered.len());
        into.extend(part);
        reader.consume(length);
        if is_whole {
            return Ok(());
        }
    }
}

impl TokenRules {
    fn accept(&self, found: &[u8], wanted: &[u8]) -> bool {
        found == wanted
            || (!self.case_sensitive && found.eq_ignore_ascii_case(wanted))
            || self.are_close(found, wanted)
    }

    fn are_close(&self, found: &[u8], wanted: &[u8]) -> bool {
        let Some((found, wanted)) = number(found).zip(number(wanted)) else { return false };
        let error = (found - wanted).abs();
        self.absolute_tolerance.is_some_and(|most| error <= most.get())
            || self.relative_tolerance.is_some_and(|most| error <= most.get() * wanted.abs())
    }
}

/// A decimal number. `inf` and `nan`, which Rust also reads, are plain text.
fn number(token: &[u8]) -> Option<f64> {
    str::from_utf8(token).ok()?.parse().ok().filter(|number: &f64| number.is_finite())
}
