use std::io::{self, BufRead};

use super::difference::{Difference, Piece};
use super::{Answer, Decimal, Tolerance, common_length, is_space};
use crate::TokenRules;

/// Compares the tokens between runs of white space.
pub fn compare_tokens(
    output: &[u8],
    expected: impl BufRead,
    rules: &TokenRules,
) -> io::Result<Option<Difference>> {
    let answer = Answer::new(expected)?;
    let (output, mut expected) = (answer.counterpart(output), answer.text);
    let (mut start, mut wanted, tolerance) = (0, Vec::new(), rules.tolerance());
    loop {
        for spaces in [true, false] {
            read_run(&mut expected, spaces, &mut wanted)?;
            let found = run(&output[start..], spaces);
            let equal = match spaces {
                true => !rules.space_sensitive || found == wanted,
                false => {
                    rules.is_same_text(found, &wanted)
                        || tolerance.as_ref().is_some_and(|it| are_close(found, &wanted, it))
                }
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
    fn is_same_text(&self, found: &[u8], wanted: &[u8]) -> bool {
        found == wanted || (!self.case_sensitive && found.eq_ignore_ascii_case(wanted))
    }

    /// Without a tolerance, numbers are plain text.
    fn tolerance(&self) -> Option<Tolerance> {
        let (absolute, relative) = (self.absolute_tolerance, self.relative_tolerance);
        absolute.or(relative).map(|_| Tolerance::new(absolute, relative))
    }
}

fn are_close(found: &[u8], wanted: &[u8], tolerance: &Tolerance) -> bool {
    let numbers = Decimal::parse(found).zip(Decimal::parse(wanted));
    numbers.is_some_and(|(found, wanted)| tolerance.covers(found, wanted))
}
