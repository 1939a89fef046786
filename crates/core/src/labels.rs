//! The short texts by which a submitter finds its submissions again.

use std::collections::BTreeMap;

use crate::is_identifier;

/// Values by name. A map of this type is always within the limits.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Labels(BTreeMap<String, String>);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidLabel {
    #[error("is one too many (maximum is {} labels)", Labels::MAX_COUNT)]
    TooMany,
    #[error(
        "must have a name of at most {} letters, digits, '-', '_' and '.', which begins with a \
         letter or a digit",
        Labels::MAX_NAME_LENGTH
    )]
    Name,
    #[error("is too long (maximum is {} characters)", Labels::MAX_VALUE_LENGTH)]
    TooLong,
    #[error("can't contain a NUL character")]
    Nul,
}

impl Labels {
    pub const MAX_COUNT: usize = 16;
    pub const MAX_NAME_LENGTH: usize = 64;
    pub const MAX_VALUE_LENGTH: usize = 256;

    pub fn check_name(name: &str) -> Result<(), InvalidLabel> {
        is_identifier(name.as_bytes(), Self::MAX_NAME_LENGTH)
            .then_some(())
            .ok_or(InvalidLabel::Name)
    }

    pub fn insert(&mut self, name: &str, value: &str) -> Result<(), InvalidLabel> {
        Self::check_name(name)?;
        if value.chars().nth(Self::MAX_VALUE_LENGTH).is_some() {
            return Err(InvalidLabel::TooLong);
        } else if value.contains('\0') {
            return Err(InvalidLabel::Nul);
        } else if self.0.len() == Self::MAX_COUNT && !self.0.contains_key(name) {
            return Err(InvalidLabel::TooMany);
        }
        self.0.insert(name.to_owned(), value.to_owned());
        Ok(())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The labels in the order of their names.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }
}
