//! A package's settings files. Values stay text until their key says what they are.

use std::collections::BTreeMap;
use std::str::Chars;

use gavel_core::{Amount, Kilobytes, unix_text};
use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::scanner::TScalarStyle;

use crate::package_error::{PackageError, Result, unsupported};
use crate::tree::Tree;

pub(super) const MAX_SIZE: Kilobytes = Kilobytes(64);
const MAX_DEPTH: usize = 16;

#[derive(Clone, Debug)]
pub(super) enum Value {
    Text(String),
    List(Vec<Value>),
    /// A key with no value is left out, and the last of two equal keys holds.
    Map(BTreeMap<String, Value>),
}

#[derive(Clone, Debug, Default)]
pub(super) struct Settings {
    pub file: String,
    pub values: BTreeMap<String, Value>,
}

impl Settings {
    /// A missing file sets nothing.
    pub(super) fn read(tree: &mut Tree, file: &str) -> Result<Self> {
        let text = if tree.has_file(file)? { tree.read(file, MAX_SIZE)? } else { Vec::new() };
        Self::parse(file, &text)
    }

    pub(super) fn parse(file: &str, text: &[u8]) -> Result<Self> {
        let text = String::from_utf8_lossy(&unix_text(text)).into_owned();
        let values = match next_value(&mut Parser::new_from_str(&text), 0) {
            Ok(Some(Some(Value::Map(values)))) => values,
            Ok(None | Some(None)) => BTreeMap::new(),
            Ok(_) => return Err(PackageError::invalid(file, "is not a map of keys to values")),
            Err(why) => {
                return Err(PackageError::invalid(file, format!("is not usable YAML ({why})")));
            }
        };
        Ok(Self { file: file.to_owned(), values })
    }

    /// A key that is not known may change how the problem is judged. `known` is space-separated.
    pub(super) fn allow_only(&self, known: &str) -> Result<()> {
        match self.values.keys().find(|key| !known.split_whitespace().any(|it| it == *key)) {
            Some(key) => unsupported(format_args!("the key {key:?} in {}", self.file)),
            None => Ok(()),
        }
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.values.contains_key(key)
    }

    pub(super) fn text(&self, key: &str) -> Option<&str> {
        match self.values.get(key)? {
            Value::Text(text) => Some(text),
            _ => None,
        }
    }

    pub(super) fn flag(&self, key: &str) -> Option<bool> {
        self.text(key).map(|it| ["true", "yes", "on"].contains(&it.to_lowercase().as_str()))
    }

    /// A list of texts, or one text split at white space.
    pub(super) fn words(&self, key: &str) -> Result<Vec<String>> {
        let word = |value: &Value| match value {
            Value::Text(text) => Ok(text.clone()),
            _ => self.refuse(key, "that is neither text nor a list of texts"),
        };
        match self.values.get(key) {
            None => Ok(Vec::new()),
            Some(Value::List(values)) => values.iter().map(word).collect(),
            Some(value) => Ok(word(value)?.split_whitespace().map(String::from).collect()),
        }
    }

    pub(super) fn amount(&self, key: &str) -> Result<Option<Amount>> {
        match self.text(key).and_then(amount) {
            None if self.has(key) => self.refuse(key, "that is not a number of at least 0"),
            amount => Ok(amount),
        }
    }

    /// The map under `key`, if that is a map.
    pub(super) fn section(&self, key: &str) -> Self {
        let values = match self.values.get(key) {
            Some(Value::Map(values)) => values.clone(),
            _ => BTreeMap::new(),
        };
        Self { file: self.file.clone(), values }
    }

    /// These settings, with `outer`'s where they have none.
    pub(super) fn within(mut self, outer: &Self) -> Self {
        for (key, value) in &outer.values {
            self.values.entry(key.clone()).or_insert_with(|| value.clone());
        }
        self
    }

    pub(super) fn refuse<T>(&self, key: &str, detail: &str) -> Result<T> {
        unsupported(format_args!("{key} {detail} (in {})", self.file))
    }
}

pub(super) fn amount(text: &str) -> Option<Amount> {
    Amount::new(text.trim().parse().ok()?).ok()
}

/// Returns `None` at the end of a list, a map or the file, and `Some(None)` for a null.
fn next_value(
    parser: &mut Parser<Chars>,
    depth: usize,
) -> std::result::Result<Option<Option<Value>>, String> {
    if depth > MAX_DEPTH {
        return Err(format!("it is more than {MAX_DEPTH} levels deep"));
    }
    let value = match parser.next_token().map_err(|error| error.to_string())?.0 {
        Event::StreamStart | Event::DocumentStart => return next_value(parser, depth + 1),
        // A few aliases can stand for billions of values.
        Event::Alias(_) => return Err("it has an alias".to_owned()),
        Event::Scalar(text, TScalarStyle::Plain, ..) if ["", "~", "null"].contains(&&*text) => None,
        Event::Scalar(text, ..) => Some(Value::Text(text)),
        Event::SequenceStart(..) => {
            let mut values = Vec::new();
            while let Some(value) = next_value(parser, depth + 1)? {
                values.extend(value);
            }
            Some(Value::List(values))
        }
        Event::MappingStart(..) => {
            let mut values = BTreeMap::new();
            while let Some(key) = next_value(parser, depth + 1)? {
                let Some(Value::Text(key)) = key else { return Err("a key is not text".into()) };
                values.extend(next_value(parser, depth + 1)?.flatten().map(|value| (key, value)));
            }
            Some(Value::Map(values))
        }
        _ => return Ok(None),
    };
    Ok(Some(value))
}
