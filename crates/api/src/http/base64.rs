//! Base64, which every API reads by the same rule: leniently, but never so that a byte is lost.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};

/// These bytes make a line of 60 characters.
pub const BYTES_PER_LINE: usize = 45;

pub fn encode(bytes: &[u8]) -> String {
    STANDARD.encode(bytes)
}

/// Wraps the text as Judge0 does, with a line feed after every line.
pub fn encode_lines(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len().div_ceil(BYTES_PER_LINE) * 61);
    for line in bytes.chunks(BYTES_PER_LINE) {
        STANDARD.encode_string(line, &mut text);
        text.push('\n');
    }
    text
}

/// Takes either alphabet, wrapped or not, padded or not, but nothing that no encoder writes.
pub fn decode(text: &[u8]) -> Option<Vec<u8>> {
    if text.split(|&byte| byte == b'\n').any(has_stray_space) {
        return None;
    }
    let mut decoded = Vec::with_capacity(text.len() / 4 * 3 + 3);
    let end = text.iter().rposition(|byte| *byte != b'=' && !byte.is_ascii_whitespace());
    let mut symbols = text[..end.map_or(0, |last| last + 1)]
        .iter()
        .filter(|byte| !byte.is_ascii_whitespace())
        .map(|byte| match byte {
            b'-' => b'+',
            b'_' => b'/',
            other => *other,
        });
    // The text is decoded in blocks, so that a large text is not copied once more.
    let mut block = Vec::new();
    loop {
        block.clear();
        block.extend(symbols.by_ref().take(4096));
        if block.is_empty() {
            return Some(decoded);
        }
        STANDARD_NO_PAD.decode_vec(&block, &mut decoded).ok()?;
    }
}

/// In a form, a `+` that was not escaped arrives as a space. A space may only stand between
/// groups of four, as when a shell has joined wrapped lines.
fn has_stray_space(line: &[u8]) -> bool {
    let mut runs = line.trim_ascii().split(|&byte| byte == b' ');
    runs.next_back();
    runs.any(|run| !run.trim_ascii().len().is_multiple_of(4))
}

#[cfg(test)]
mod tests {
    use base64::engine::general_purpose::{URL_SAFE, URL_SAFE_NO_PAD};
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    #[test]
    fn lines_end_after_sixty_characters_and_at_the_end() {
        assert_eq!(encode_lines(b""), "");
        assert_eq!(encode_lines(b"hi\n"), "aGkK\n");
        assert_eq!(encode_lines(&[b'a'; 46]), format!("{}\nYQ==\n", "YWFh".repeat(15)));
    }

    #[test]
    fn text_that_no_encoder_writes_is_refused() {
        for text in ["print(1)", "echo hi", "aGk=aGk=", "=aGk=", "a=Gk", "aGVsbG8ga", "é"] {
            assert_eq!(decode(text.as_bytes()), None, "{text}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn every_dialect_comes_back(bytes in prop::collection::vec(any::<u8>(), 0..7000)) {
            let wrapped = encode_lines(&bytes);
            for text in [
                wrapped.replace('\n', "\r\n"),
                wrapped,
                STANDARD_NO_PAD.encode(&bytes),
                URL_SAFE.encode(&bytes),
                URL_SAFE_NO_PAD.encode(&bytes),
            ] {
                prop_assert_eq!(&decode(text.as_bytes()).unwrap(), &bytes);
            }
        }

        #[test]
        fn nothing_that_is_accepted_is_mangled(
            text in prop::collection::vec(prop::sample::select(&b"AQgw9+/= \n!"[..]), 0..12),
        ) {
            if let Some(bytes) = decode(&text) {
                let symbols = String::from_utf8(text).unwrap().replace([' ', '\n'], "");
                prop_assert_eq!(STANDARD_NO_PAD.encode(bytes), symbols.trim_end_matches('='));
            }
        }
    }

    #[test]
    fn a_plus_that_became_a_space_is_refused_but_joined_lines_are_not() {
        assert_eq!(decode(b"Pj4 Pj4 Pj4 Pj4+"), None);
        assert_eq!(
            decode(encode_lines(&[7; 100]).replace('\n', " ").as_bytes()).unwrap(),
            vec![7; 100]
        );
    }
}
