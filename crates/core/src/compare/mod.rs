//! The built-in checkers. Those for text work in linear time, and hold at most one line of the
//! expected output. A byte order mark before that does not count.

mod answer;
mod decimal;
mod difference;
#[cfg(test)]
mod tests;
mod tokens;
mod values;

use std::io::{self, BufRead, Read};

pub use self::answer::Answer;
pub use self::decimal::{Decimal, Tolerance};
pub use self::difference::Difference;
use self::difference::{EXCERPT_BYTES, Piece};
pub use self::tokens::compare_tokens;
pub use self::values::compare_values;

/// Compares once trailing white space is cut from each line and from the end.
///
/// This is Judge0's rule. Leading space, blank lines between others and letter case all matter.
pub fn compare_lines(output: &[u8], expected: impl BufRead) -> io::Result<Option<Difference>> {
    let answer = Answer::new(expected)?;
    let (output, mut expected) = (answer.counterpart(output), answer.text);
    let (mut start, mut wanted) = (0, Vec::new());
    let mut lines = output.split_inclusive(|&byte| byte == b'\n');
    loop {
        wanted.clear();
        let has_ended = expected.read_until(b'\n', &mut wanted)? == 0;
        let line = lines.next();
        if has_ended && line.is_none() {
            return Ok(None);
        }
        let (found, wanted) = (trim_end(line.unwrap_or_default()), trim_end(&wanted));
        if found != wanted {
            let at = common_length(found, wanted);
            let piece = |text, has_ended| match text {
                _ if has_ended => Piece::End,
                text => Piece::line(text, at),
            };
            let (wanted, found) = (piece(wanted, has_ended), piece(found, line.is_none()));
            return Ok(Some(Difference::new(output, start + at, wanted, found)));
        }
        start += line.map_or(0, <[u8]>::len);
    }
}

pub fn compare_exact(output: &[u8], expected: impl BufRead) -> io::Result<Option<Difference>> {
    let answer = Answer::new(expected)?;
    let (output, mut expected) = (answer.counterpart(output), answer.text);
    let mut at = 0;
    loop {
        let wanted = expected.fill_buf()?;
        let equal = common_length(&output[at..], wanted);
        if equal == 0 {
            break;
        }
        expected.consume(equal);
        at += equal;
    }
    // Both excerpts begin at the start of the line, or as near to it as they reach.
    let before = &output[at.saturating_sub(EXCERPT_BYTES)..at];
    let before = before.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
    let mut wanted = before.to_vec();
    if expected.take(2 * EXCERPT_BYTES as u64).read_to_end(&mut wanted)? == 0 && at == output.len()
    {
        return Ok(None);
    }
    let piece = |text| Piece::stretch(text, before.len());
    Ok(Some(Difference::new(output, at, piece(&wanted), piece(&output[at - before.len()..]))))
}

fn common_length(one: &[u8], other: &[u8]) -> usize {
    let shorter = one.len().min(other.len());
    if one[..shorter] == other[..shorter] {
        return shorter;
    }
    one.iter().zip(other).take_while(|(one, other)| one == other).count()
}

fn trim_end(text: &[u8]) -> &[u8] {
    let length = text.iter().rposition(|&byte| !is_space(byte) && byte != 0);
    &text[..length.map_or(0, |last| last + 1)]
}

/// Unlike Rust's own test, this includes the vertical tab.
fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}
