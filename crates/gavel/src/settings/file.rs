//! The syntax of `judge0.conf`: a shell's `KEY=value` lines, with nothing expanded or run.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::{Result, SettingsError};

const MAX_BYTES: u64 = 1 << 20;

pub(super) fn read(path: &Path) -> Result<Vec<u8>> {
    let mut saved = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut saved));
    let problem = match read {
        Ok(_) if saved.len() as u64 <= MAX_BYTES => return Ok(saved),
        Ok(_) => format!("it is larger than {MAX_BYTES} bytes"),
        Err(error) => error.to_string(),
    };
    Err(SettingsError(format!("cannot read the settings file {}: {problem}", path.display())))
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Assignment {
    pub line: usize,
    /// The key, converted to upper case.
    pub key: String,
    pub value: String,
}

/// The error is a line number and what is wrong there.
pub(super) fn parse(saved: &[u8]) -> std::result::Result<Vec<Assignment>, (usize, String)> {
    let mut assignments = Vec::new();
    for (line, bytes) in (1..).zip(lines(saved)) {
        let text = str::from_utf8(bytes)
            .map_err(|_| (line, "this line is not UTF-8; save the file as UTF-8".to_owned()))?;
        // Files that were joined together have byte order marks in the middle.
        let text = text.trim_start_matches('\u{feff}').trim();
        if text.is_empty() || text.starts_with('#') {
            continue;
        }
        let (key, value) = split(text).ok_or((line, "expected KEY=value".to_owned()))?;
        let value = unquote(value).map_err(|problem| (line, format!("{key} {problem}")))?;
        assignments.push(Assignment { line, key, value });
    }
    Ok(assignments)
}

/// A line ends with LF, CRLF or CR.
fn lines(saved: &[u8]) -> impl Iterator<Item = &[u8]> {
    let lines = saved.split(|byte| *byte == b'\n');
    lines.flat_map(|line| line.strip_suffix(b"\r").unwrap_or(line).split(|byte| *byte == b'\r'))
}

fn split(line: &str) -> Option<(String, &str)> {
    let (key, value) = line.split_once('=')?;
    let (["export", key] | [key]) = key.split_whitespace().collect::<Vec<_>>()[..] else {
        return None;
    };
    let is_name = key.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    is_name.then(|| (key.to_ascii_uppercase(), value))
}

fn unquote(raw: &str) -> std::result::Result<String, &'static str> {
    let mut rest = raw.trim_start().chars();
    let quote = match rest.next() {
        Some(quote @ ('"' | '\'')) => quote,
        Some('“' | '”' | '„' | '‘' | '’') => {
            return Err("is in curly quotes; use straight ones");
        }
        _ => return Ok(without_comment(raw).trim().to_owned()),
    };
    let mut value = String::new();
    loop {
        match rest.next().ok_or("has a quote that is not closed on its line")? {
            end if end == quote => break,
            '\\' if quote == '"' && rest.as_str().starts_with(['"', '\\', '$', '`']) => {
                value.extend(rest.next());
            }
            character => value.push(character),
        }
    }
    match rest.as_str().trim_start().chars().next() {
        None | Some('#') => Ok(value),
        Some(_) => Err("has text after its closing quote; put the whole value in one pair"),
    }
}

/// As in a shell, `#` starts a comment only after white space.
fn without_comment(value: &str) -> &str {
    let mut starts = value.match_indices('#').map(|(index, _)| &value[..index]);
    starts.find(|before| before.ends_with(char::is_whitespace)).unwrap_or(value)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn value(line: &str) -> String {
        let [assignment] = parse(line.as_bytes()).unwrap().try_into().unwrap();
        assert_eq!(assignment.key, "KEY");
        assignment.value
    }

    #[test]
    fn lines_are_read_as_people_write_them() {
        let lines = [
            "KEY=a b",
            "  export\tKEY = a b  ",
            "key=a b # comment",
            "KEY=\"a b\"# comment",
            "KEY= 'a b' # it's \"quoted\"",
            "\u{feff}#!/bin/bash\r\n\r\nKEY=a b\r\n",
            "# old Mac\rKEY=\u{a0}a b\r",
        ];
        for line in lines {
            assert_eq!(value(line), "a b", "{line:?}");
        }
        assert_eq!(value("KEY= # comment"), "");
    }

    #[test]
    fn passwords_keep_every_character() {
        for password in ["p$HOME${x}", "a#b", "#a", "a=b==", r"a\b", "it's", "`a`;&"] {
            assert_eq!(value(&format!("KEY={password}")), password);
        }
        assert_eq!(value(r"KEY=' a #\'"), r" a #\");
        assert_eq!(value(r#"KEY="\"\\\$a\n #""#), r#""\$a\n #"#);
    }

    #[test]
    fn a_bad_line_is_named_but_not_shown() {
        for line in ["hunter2", "KEY: hunter2", "KEY=\"hunter2", "KEY='hunter'2", "KEY=“hunter2”"]
        {
            let (number, problem) = parse(format!("A=1\r\n\r\n{line}").as_bytes()).unwrap_err();
            assert_eq!(number, 3);
            assert!(!problem.contains("hunter"), "{problem}");
        }
    }

    #[test]
    fn a_byte_that_is_not_utf8_is_refused_with_its_line() {
        for (saved, line) in [
            (&b"A=1\r\n\r\nKEY=hunter\xe9\r\n"[..], 3),
            (b"A=1\rKEY=hunter \xa0#2", 2),
            (b"KEY=hunter #\xe9\n", 1),
            (b"\xff\xfeA\0=\x001\0", 1),
        ] {
            let problem = "this line is not UTF-8; save the file as UTF-8".to_owned();
            assert_eq!(parse(saved), Err((line, problem)));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000,
            rng_seed: RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn any_value_survives_double_quotes(text in r#"[aé #$=`'"\\]{0,12}"#) {
            let escaped = text.replace('\\', r"\\").replace('"', "\\\"");
            prop_assert_eq!(value(&format!("export KEY = \"{escaped}\" # c\r\n")), text);
        }

        #[test]
        fn any_bytes_give_assignments_or_a_line_that_exists(
            saved in prop::collection::vec(prop::sample::select(&b"AA==#'\"\\ \r\n\xff\xfe\xc3\xa9"[..]), 0..24),
        ) {
            match parse(&saved) {
                Ok(assignments) => prop_assert!(assignments.iter().all(|it| !it.key.is_empty())),
                Err((line, _)) => {
                    prop_assert!(line <= saved.split(|byte| b"\r\n".contains(byte)).count());
                }
            }
        }
    }
}
