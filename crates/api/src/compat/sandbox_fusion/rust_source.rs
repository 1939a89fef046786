//! Finds whether a Rust source has tests and a `main`, outside its comments and literals.

#[derive(Debug, Default, PartialEq)]
pub struct RustSource {
    pub has_tests: bool,
    pub has_main: bool,
}

impl RustSource {
    pub fn scan(mut code: &str) -> Self {
        let (mut found, mut depth, mut recent) = (Self::default(), 0_usize, [""; 4]);
        while let Some(token) = next_token(&mut code) {
            recent.rotate_left(1);
            recent[3] = token;
            match recent {
                ["#", "[", "test", "]"] => found.has_tests = true,
                [.., "fn", "main"] => found.has_main |= depth == 0,
                [.., "{"] => depth += 1,
                [.., "}"] => depth = depth.saturating_sub(1),
                _ => {}
            }
        }
        found
    }
}

/// Takes a word, a literal or a single other character from the front of `code`.
fn next_token<'a>(code: &mut &'a str) -> Option<&'a str> {
    loop {
        let text = code.trim_start();
        let first = text.chars().next()?;
        let rest = match first {
            '/' if text.starts_with("//") => text.split_once('\n').map_or("", |(_, rest)| rest),
            '/' if text.starts_with("/*") => after_comment(text),
            '"' => after_quoted(&text[1..], '"'),
            '\'' => after_character(&text[1..]),
            _ if is_in_word(first) => after_word(text),
            _ => &text[first.len_utf8()..],
        };
        *code = rest;
        if !text.starts_with("//") && !text.starts_with("/*") {
            return Some(&text[..text.len() - rest.len()]);
        }
    }
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Block comments nest.
fn after_comment(mut text: &str) -> &str {
    let mut depth = 0_usize;
    while let Some(first) = text.chars().next() {
        (depth, text) = match (text.strip_prefix("/*"), text.strip_prefix("*/")) {
            (Some(rest), _) => (depth + 1, rest),
            (_, Some(rest)) if depth <= 1 => return rest,
            (_, Some(rest)) => (depth - 1, rest),
            _ => (depth, &text[first.len_utf8()..]),
        };
    }
    text
}

fn after_quoted(text: &str, quote: char) -> &str {
    let mut characters = text.chars();
    while let Some(character) = characters.next().filter(|it| *it != quote) {
        if character == '\\' {
            characters.next();
        }
    }
    characters.as_str()
}

/// A lifetime also begins with a single quote, but has none at its end.
fn after_character(text: &str) -> &str {
    let is_literal = text.starts_with('\\') || text.chars().nth(1) == Some('\'');
    if is_literal { after_quoted(text, '\'') } else { text }
}

/// A word may be the prefix of a raw string, which ends with as many `#` as it began with.
fn after_word(text: &str) -> &str {
    let rest = text.trim_start_matches(is_in_word);
    if !matches!(&text[..text.len() - rest.len()], "r" | "br" | "cr") {
        return rest;
    }
    let unmarked = rest.trim_start_matches('#');
    let Some(content) = unmarked.strip_prefix('"') else { return rest };
    let end = format!("\"{}", &rest[..rest.len() - unmarked.len()]);
    content.split_once(&end).map_or("", |(_, rest)| rest)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    /// None of these is a test or a program's `main`, and none hides what follows it.
    const DECOYS: [&str; 12] = [
        "// #[test] fn main() \" /*\n",
        "/* /* */ #[test] fn main() { */",
        r##"const A: &str = "\" #[test] fn main() { \\";"##,
        r###"const B: &[u8] = br##"\"# #[test] fn main() {\"##;"###,
        r#"const C: &str = r"\";"#,
        r#"const D: [char; 5] = ['"', '{', '\'', 'é', '\u{7b}'];"#,
        "fn first<'a>(text: &'a str) -> &'a str { text }",
        "mod inner { fn main() {} }",
        "fn main_loop() {}",
        "#[cfg(test)] mod empty {}",
        "fn r#try() {}",
        "\u{feff}\r\n",
    ];

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn only_real_tests_and_a_real_main_are_found(
            decoys in prop::array::uniform6(prop::sample::select(&DECOYS[..])),
            (has_tests, has_main) in any::<(bool, bool)>(),
        ) {
            let [a, b, c, d, e, f] = decoys;
            let tests = if has_tests { "mod tests { # [ /**/ test ] fn it() {} }" } else { "" };
            let main = if has_main { "pub fn\nmain() {}" } else { "" };
            let code = [a, b, tests, c, d, main, e, f].join(" ");
            prop_assert_eq!(RustSource::scan(&code), RustSource { has_tests, has_main });
        }

        #[test]
        fn broken_code_is_read_to_its_end(code in r#"[rb#"'\\/*{}é\n ]{0,24}"#) {
            prop_assert_eq!(RustSource::scan(&code), RustSource::default());
        }
    }
}
