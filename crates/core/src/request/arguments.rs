//! Arguments of a compiler or a program, and how a line is split into them with no shell.
//!
//! Quotes and backslashes work. `$`, `;`, `#`, `~`, braces and the like are ordinary characters.

use std::str::Chars;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Argument {
    /// The argument without its quotes.
    pub text: String,
    /// The word as a file pattern, if it has an unquoted `*`, `?` or `[`.
    ///
    /// A quoted wildcard is written in brackets, as `[*]`, and a set is negated by `!`.
    pub pattern: Option<String>,
}

impl Argument {
    /// An argument that is passed as it is, whatever characters it has.
    pub fn literal(text: impl Into<String>) -> Self {
        Self { text: text.into(), pattern: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SplitError {
    #[error("has a {0} quote that is never closed")]
    OpenQuote(&'static str),
    #[error("has a NUL character, which no argument can hold")]
    Nul,
}

pub fn split_arguments(line: &str) -> Result<Vec<Argument>, SplitError> {
    if line.contains('\0') {
        return Err(SplitError::Nul);
    }
    let mut words = Vec::new();
    let mut word: Option<PartialArgument> = None;
    let mut rest = line.chars();
    while let Some(character) = rest.next() {
        match character {
            ' ' | '\t' | '\n' | '\r' => words.extend(word.take().map(PartialArgument::finish)),
            '\'' => word.get_or_insert_default().read_single_quoted(&mut rest)?,
            '"' => word.get_or_insert_default().read_double_quoted(&mut rest)?,
            '\\' => match rest.next() {
                Some('\n') => {}
                escaped => word.get_or_insert_default().push_quoted(escaped.unwrap_or('\\')),
            },
            _ => word.get_or_insert_default().push_bare(character),
        }
    }
    words.extend(word.map(PartialArgument::finish));
    Ok(words)
}

/// Quotes words for a shell script.
pub fn join_words(words: &[String]) -> String {
    let quoted = words.iter().map(|word| format!("'{}'", word.replace('\'', r"'\''")));
    Vec::from_iter(quoted).join(" ")
}

#[derive(Default)]
struct PartialArgument {
    text: String,
    pattern: String,
    has_wildcard: bool,
}

impl PartialArgument {
    fn read_single_quoted(&mut self, rest: &mut Chars) -> Result<(), SplitError> {
        loop {
            match rest.next().ok_or(SplitError::OpenQuote("single"))? {
                '\'' => return Ok(()),
                character => self.push_quoted(character),
            }
        }
    }

    fn read_double_quoted(&mut self, rest: &mut Chars) -> Result<(), SplitError> {
        let mut next = || rest.next().ok_or(SplitError::OpenQuote("double"));
        loop {
            match next()? {
                '"' => return Ok(()),
                '\\' => match next()? {
                    '\n' => {}
                    escaped @ ('"' | '\\' | '$' | '`') => self.push_quoted(escaped),
                    other => {
                        self.push_quoted('\\');
                        self.push_quoted(other);
                    }
                },
                character => self.push_quoted(character),
            }
        }
    }

    fn push_quoted(&mut self, character: char) {
        self.text.push(character);
        if matches!(character, '*' | '?' | '[' | ']') {
            self.pattern.extend(['[', character, ']']);
        } else {
            self.pattern.push(character);
        }
    }

    fn push_bare(&mut self, character: char) {
        self.text.push(character);
        self.has_wildcard |= matches!(character, '*' | '?' | '[');
        match (self.pattern.chars().next_back(), character) {
            // A shell reads `**` as `*`.
            (Some('*'), '*') => {}
            (Some('['), '^') => self.pattern.push('!'),
            _ => self.pattern.push(character),
        }
    }

    fn finish(self) -> Argument {
        Argument { text: self.text, pattern: self.has_wildcard.then_some(self.pattern) }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn texts(line: &str) -> Vec<String> {
        split_arguments(line).unwrap().into_iter().map(|word| word.text).collect()
    }

    fn pattern(line: &str) -> Option<String> {
        split_arguments(line).unwrap().remove(0).pattern
    }

    #[test]
    fn quotes_and_backslashes_group_words() {
        assert_eq!(texts("  a b \t c\r\nd "), ["a", "b", "c", "d"]);
        assert_eq!(texts(r#""a b" 'c d' e\ f """#), ["a b", "c d", "e f", ""]);
        assert_eq!(texts(r#"-DV="a b"'c'"#), ["-DV=a bc"]);
        assert_eq!(texts(r#""\"\\\$\n" '\' end\"#), [r#""\$\n"#, r"\", r"end\"]);
        assert_eq!(texts("a\\\nb \\\n c"), ["ab", "c"]);
    }

    #[test]
    fn no_character_is_deleted_or_expanded() {
        let line = "$HOME a;b c&d e|f <g >h `i` $(j) ~ {1..3} #k é";
        assert_eq!(texts(line).join(" "), line);
    }

    #[test]
    fn only_unquoted_wildcards_make_a_pattern() {
        assert_eq!(pattern("a.c"), None);
        assert_eq!(pattern(r#"'*'"?"\["#), None);
        assert_eq!(pattern("'a *'**.[^c]").as_deref(), Some("a [*]*.[!c]"));
    }

    #[test]
    fn open_quotes_and_nul_are_refused() {
        assert_eq!(split_arguments("it's"), Err(SplitError::OpenQuote("single")));
        assert_eq!(split_arguments(r#""a\""#), Err(SplitError::OpenQuote("double")));
        assert_eq!(split_arguments("a\0"), Err(SplitError::Nul));
    }

    /// One of the three ways in which a shell user would protect `word`.
    fn quote(word: &str, style: u8) -> String {
        match style {
            0 => format!("'{}'", word.replace('\'', r"'\''")),
            1 => format!("\"{}\"", word.replace('\\', r"\\").replace('"', "\\\"")),
            _ if word.is_empty() || word.contains('\n') => quote(word, 0),
            _ => word.chars().flat_map(|character| ['\\', character]).collect(),
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000,
            rng_seed: RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn quoted_words_come_back_whole(
            words in prop::collection::vec((r#"[aé \n'"\\*?\[\]$#]{0,6}"#, 0..3u8), 0..5),
        ) {
            let quoted: Vec<_> = words.iter().map(|(word, style)| quote(word, *style)).collect();
            let expected = words.into_iter().map(|(text, _)| Argument { text, pattern: None });
            prop_assert_eq!(split_arguments(&quoted.join(" ")), Ok(expected.collect()));
        }

        #[test]
        fn any_line_keeps_its_ordinary_characters(line in r#"[aé \n'"\\*$;]{0,16}"#) {
            let ordinary = |text: &str| text.replace([' ', '\n', '\'', '"', '\\'], "");
            if split_arguments(&line).is_ok() {
                prop_assert_eq!(ordinary(&texts(&line).concat()), ordinary(&line));
            } else {
                prop_assert!(line.contains(['\'', '"']));
            }
        }
    }
}
