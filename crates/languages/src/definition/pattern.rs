use regex_lite::{Regex, RegexBuilder};
use serde::Deserialize;

/// A regular expression in which `^` and `$` match at the ends of each line.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(Regex);

impl Pattern {
    pub fn is_in(&self, text: &[u8]) -> bool {
        self.0.is_match(&String::from_utf8_lossy(text))
    }

    pub(crate) fn is_all_of(&self, text: &str) -> bool {
        self.0.find(text).is_some_and(|found| found.as_str() == text)
    }

    pub(crate) fn regex(&self) -> &Regex {
        &self.0
    }

    /// What the first group matched.
    pub(crate) fn capture<'a>(&self, text: &'a str) -> Option<&'a str> {
        Some(self.0.captures(text)?.get(1)?.as_str())
    }
}

impl TryFrom<String> for Pattern {
    type Error = regex_lite::Error;

    fn try_from(pattern: String) -> Result<Self, Self::Error> {
        RegexBuilder::new(&pattern).multi_line(true).build().map(Self)
    }
}
