//! A source without its comments and with its blocks set apart, for patterns to search.
//!
//! Whatever is left out becomes spaces, so an offset in an outline is one in the source.

use std::ops::Range;

use crate::definition::Pattern;

pub(super) struct Outline {
    /// The whole source. In a string, only letters, digits, quotes and slashes are left.
    pub code: String,
    /// The same, without what is between braces.
    pub top: String,
    pub blocks: Vec<Block>,
}

/// One pair of braces at the top level.
pub(super) struct Block {
    /// The text of `top` that leads up to the opening brace.
    pub header: Range<usize>,
    /// What is between the braces, without what is between further ones.
    pub body: String,
}

impl Outline {
    /// `skipped` matches comments and strings, the latter in a group named `string`.
    pub(super) fn of(source: &str, skipped: &Pattern) -> Self {
        let (mut code, mut end) = (String::with_capacity(source.len()), 0);
        for captures in skipped.regex().captures_iter(source) {
            let Some(found) = captures.get(0) else { continue };
            let is_string = captures.name("string").is_some();
            code.push_str(&source[end..found.start()]);
            code.extend(found.as_str().bytes().map(|byte| match byte {
                b'"' | b'/' if is_string => char::from(byte),
                _ if is_string && byte.is_ascii_alphanumeric() => char::from(byte),
                _ if is_string => '~',
                _ => blank(byte),
            }));
            end = found.end();
        }
        code.push_str(&source[end..]);

        let (mut top, mut blocks) = (String::with_capacity(code.len()), Vec::<Block>::new());
        let (mut depth, mut start) = (0_usize, 0);
        for (at, character) in code.char_indices() {
            depth -= usize::from(character == '}' && depth > 0);
            match (depth, blocks.last_mut()) {
                (0, _) | (_, None) => top.push(character),
                (_, Some(block)) => {
                    top.extend(code[at..at + character.len_utf8()].bytes().map(blank));
                    block.body.extend((depth == 1).then_some(character));
                }
            }
            match (depth, character) {
                (0, '{') => blocks.push(Block { header: start..at, body: String::new() }),
                (0, '}' | ';') => start = at + 1,
                _ => {}
            }
            depth += usize::from(character == '{');
        }
        Self { code, top, blocks }
    }
}

fn blank(byte: u8) -> char {
    if byte == b'\n' { '\n' } else { ' ' }
}
