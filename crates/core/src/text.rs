use bytes::Bytes;
use encoding_rs::{Encoding, UTF_8};

/// The byte order mark of UTF-8, which is longer than those of UTF-16.
pub const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// The reason that a right program would fail on some test data. It follows the data's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum UnfitData {
    #[error("is in UTF-16; save it as UTF-8")]
    Utf16,
    #[error("begins with a byte order mark, which programs would read as input; save it without")]
    MarkedInput,
}

/// Checks a test's input by its first bytes.
pub fn check_input(start: &[u8]) -> Result<(), UnfitData> {
    check_answer(start)?;
    if start.starts_with(BYTE_ORDER_MARK) { Err(UnfitData::MarkedInput) } else { Ok(()) }
}

/// Checks a test's answer by its first bytes. The judge passes over a UTF-8 mark there.
pub fn check_answer(start: &[u8]) -> Result<(), UnfitData> {
    match Encoding::for_bom(start) {
        Some((encoding, _)) if encoding != UTF_8 => Err(UnfitData::Utf16),
        _ => Ok(()),
    }
}

/// A text file as Unix tools expect it: no byte order mark, and LF at the end of each line.
///
/// A file that its mark declares to be UTF-16 becomes UTF-8. Any other byte stays as it is.
pub fn unix_text(saved: &[u8]) -> Vec<u8> {
    match Encoding::for_bom(saved) {
        None => unix_line_ends(saved),
        Some((encoding, mark)) if encoding == UTF_8 => unix_line_ends(&saved[mark..]),
        Some((encoding, _)) => unix_line_ends(encoding.decode(saved).0.as_bytes()),
    }
}

/// The length of `text` without the start of a character at its end, if all before that is UTF-8.
pub fn whole_length(text: &[u8]) -> usize {
    match str::from_utf8(text) {
        Err(cut) if cut.error_len().is_none() => cut.valid_up_to(),
        _ => text.len(),
    }
}

/// A copy of at most `most` bytes from the start of `text`. No character is cut in half.
pub fn head(text: &[u8], most: usize) -> Bytes {
    let length = if text.len() > most { whole_length(&text[..most]) } else { text.len() };
    Bytes::copy_from_slice(&text[..length])
}

/// The first `most` characters of `text`.
pub fn shortened(text: &str, most: usize) -> &str {
    text.char_indices().nth(most).map_or(text, |(end, _)| &text[..end])
}

/// The same for a message, with "..." in place of anything that is left out.
pub fn abridged(text: &str, most: usize) -> String {
    let shown = shortened(text, most);
    format!("{shown}{}", if shown.len() < text.len() { "..." } else { "" })
}

fn unix_line_ends(text: &[u8]) -> Vec<u8> {
    // A CR is a line end by itself only in a file that ends all its lines so, the last included.
    if text.ends_with(b"\r") && !text.contains(&b'\n') {
        return text.iter().map(|&byte| if byte == b'\r' { b'\n' } else { byte }).collect();
    }
    let mut converted = Vec::with_capacity(text.len());
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        match line.strip_suffix(b"\r\n") {
            Some(content) => converted.extend(content.iter().chain(b"\n")),
            None => converted.extend(line),
        }
    }
    converted
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_go_and_line_ends_become_line_feeds() {
        assert_eq!(unix_text(b"a\rb\r"), b"a\nb\n");
        assert_eq!(unix_text(b"\xef\xbb\xbfa\r\n\r\nb"), b"a\n\nb");
        assert_eq!(unix_text(b"\xff\xfe\xe9\0\r\0\n\0"), "é\n".as_bytes());
        assert_eq!(unix_text(b"\xfe\xff\0\xe9\0\r\0\n"), "é\n".as_bytes());
    }

    #[test]
    fn other_bytes_stay() {
        let text = b"a\rb \xe9\0\xef\xbb\xbf\n";
        assert_eq!(unix_text(text), text);
        assert_eq!(unix_text(b"echo 'a\rb'"), b"echo 'a\rb'");
    }
}
