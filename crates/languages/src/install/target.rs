//! What a name in `gavel languages install` or `INSTALL_LANGUAGES` stands for.

use std::fmt;

use super::{InvalidSpec, Spec};
use crate::{Catalogue, Language};

#[derive(Clone, Debug)]
pub enum Target {
    Toolchain(Spec),
    Framework(FrameworkSpec),
}

/// A framework, and the language whose toolchains are to have it.
#[derive(Clone, Debug)]
pub struct FrameworkSpec {
    pub language: Language,
    pub name: String,
}

impl Target {
    /// A name may stand for two things: `pytest` is both a language and Python's framework.
    pub fn parse(catalogue: &Catalogue, text: &str) -> Result<Vec<Self>, InvalidSpec> {
        let text = text.trim();
        let framework = FrameworkSpec::named(catalogue, text).map(Self::Framework);
        match (Spec::parse(catalogue, text), framework) {
            (Ok(spec), framework) => {
                Ok(framework.into_iter().chain([Self::Toolchain(spec)]).collect())
            }
            (Err(_), Some(framework)) => Ok(vec![framework]),
            (Err(invalid), None) => {
                let first = text.split(['@', '+']).next().unwrap_or_default();
                let is_language = catalogue.by_name(first).is_some();
                Err(match FrameworkSpec::named(catalogue, first).filter(|_| !is_language) {
                    Some(FrameworkSpec { language, name }) => InvalidSpec(format!(
                        "{name} takes no version and no packages; its suites see the libraries \
                         that `{}+NAME` installs",
                        language.slug().unwrap_or_default()
                    )),
                    None => invalid,
                })
            }
        }
    }

    pub fn language(&self) -> &Language {
        match self {
            Self::Toolchain(Spec { language, .. })
            | Self::Framework(FrameworkSpec { language, .. }) => language,
        }
    }
}

impl FrameworkSpec {
    fn named(catalogue: &Catalogue, name: &str) -> Option<Self> {
        let (language, framework) =
            catalogue.frameworks().find(|(_, it)| it.name.eq_ignore_ascii_case(name))?;
        Some(Self { language: language.clone(), name: framework.name.clone() })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Toolchain(spec) => spec.fmt(formatter),
            Self::Framework(spec) => formatter.write_str(&spec.name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_a_toolchain_a_framework_or_both() {
        let catalogue = Catalogue::builtin().unwrap();
        let parse = |text| Target::parse(&catalogue, text).map_err(|it| it.to_string());
        let describe = |target: &Target| match target {
            Target::Toolchain(spec) => spec.to_string(),
            Target::Framework(spec) => format!("{target} for {}", spec.language.slug().unwrap()),
        };
        for (text, expected) in [
            ("JUnit", &["junit for java"][..]),
            ("jest", &["jest for javascript"]),
            ("pytest", &["pytest for python", "pytest"]),
            ("pytest@8+requests", &["pytest@8+requests"]),
            ("node", &["javascript"]),
            ("go", &["go"]),
        ] {
            assert_eq!(Vec::from_iter(parse(text).unwrap().iter().map(describe)), expected);
        }
        assert!(parse("jest@30").unwrap_err().contains("`javascript+NAME`"));
        assert!(parse("pytest+-c").unwrap_err().contains("is not a package"));
    }
}
