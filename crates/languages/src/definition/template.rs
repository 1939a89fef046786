//! The `{variables}` in a language's commands and environment.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

/// Variables that every command may use. A recipe's `sizes` add their own.
pub(crate) const STANDARD_VARIABLES: &[&str] = &[
    "program",
    "bin",
    "prefix",
    "stem",
    "source",
    "entry",
    "box",
    "tmp",
    "options",
    "arguments",
    "library_path",
    "warm",
    "when_warm",
    "harness",
    "libraries",
    "built",
    "framework",
    "runner",
];

/// Text with `{variables}` in it.
#[derive(Clone, Debug, Deserialize)]
#[serde(transparent)]
pub struct Template(String);

impl Template {
    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn variables(&self) -> impl Iterator<Item = &str> {
        self.pieces().filter_map(|(_, variable)| variable)
    }

    /// Each stretch of plain text, with the variable that follows it.
    fn pieces(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        self.0.split_inclusive('}').map(|piece| {
            match piece.strip_suffix('}').and_then(|piece| piece.rsplit_once('{')) {
                Some((text, variable)) => (text, Some(variable)),
                None => (piece, None),
            }
        })
    }
}

/// Values for templates. A value is never itself read as a template.
#[derive(Clone, Debug, Default)]
pub struct Variables(BTreeMap<String, Vec<String>>);

impl Variables {
    pub fn set(&mut self, name: impl Into<String>, value: impl Into<String>) {
        self.set_words(name, vec![value.into()]);
    }

    /// Sets `{entry}`, and `{stem}`: its file's name without the ending.
    pub fn set_entry(&mut self, entry: &str) {
        self.set("entry", entry);
        self.set("stem", Path::new(entry).file_stem().unwrap_or_default().to_string_lossy());
    }

    /// Sets a variable that stands for any number of a command's words.
    pub fn set_words(&mut self, name: impl Into<String>, words: Vec<String>) {
        self.0.insert(name.into(), words);
    }

    pub fn text(&self, template: &Template) -> String {
        let mut filled = String::new();
        for (text, variable) in template.pieces() {
            filled.push_str(text);
            filled.push_str(&variable.map_or(&[][..], |name| self.words(name)).join(" "));
        }
        filled
    }

    pub fn command(&self, templates: &[Template]) -> Vec<String> {
        let fill = |template: &Template| match template.pieces().collect::<Vec<_>>()[..] {
            [("", Some(name))] => self.words(name).to_vec(),
            _ => vec![self.text(template)],
        };
        templates.iter().flat_map(fill).collect()
    }

    fn words(&self, name: &str) -> &[String] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_stay_apart_and_values_stay_text() {
        let mut variables = Variables::default();
        variables.set("bin", "/a b");
        variables.set_words("options", Vec::new());
        variables.set_words("arguments", vec!["{bin}".into(), String::new(), "c d".into()]);
        let command = ["{bin}/java", "{options}", "{arguments}"].map(|word| Template(word.into()));
        assert_eq!(variables.command(&command), ["/a b/java", "{bin}", "", "c d"]);
    }
}
