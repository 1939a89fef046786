//! How users name a toolchain: `go`, `python@3.12`, `python@3.12+requests+numpy=2`.

use std::fmt;

use gavel_core::LanguageId;

use crate::{Catalogue, Language};

const MAX_LENGTH: usize = 2000;
const MAX_WORD_LENGTH: usize = 64;
const MAX_EXTRAS: usize = 100;
/// Package managers read an argument that ends like this as a file.
const FILE_ENDINGS: [&str; 2] = [".conda", ".tar.bz2"];

/// A language, perhaps with a version and extra packages. No part can be taken for an option.
#[derive(Clone, Debug)]
pub struct Spec {
    pub language: Language,
    /// The first parts of a version, or `latest`.
    pub(crate) version: Option<String>,
    /// Each extra package is `name` or `name=version`.
    pub(crate) extras: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct InvalidSpec(String);

impl Spec {
    pub(crate) const LATEST: &str = "latest";

    pub fn new(language: &Language) -> Self {
        Self { language: language.clone(), version: None, extras: Vec::new() }
    }

    pub fn parse(catalogue: &Catalogue, text: &str) -> Result<Self, InvalidSpec> {
        Self::read(catalogue, text.trim()).map_err(InvalidSpec)
    }

    fn read(catalogue: &Catalogue, text: &str) -> Result<Self, String> {
        if text.len() > MAX_LENGTH {
            return Err(format!("a toolchain's name has at most {MAX_LENGTH} characters"));
        }
        let by_id = |name: &str| catalogue.get(LanguageId(name.parse().ok()?));
        let find = |name| catalogue.by_name(name).or_else(|| by_id(name));
        // A name may have plus signs of its own, as `c++` does.
        let ends = text.match_indices(['@', '+']).map(|(end, _)| end).chain([text.len()]);
        let named = ends.rev().find_map(|end| Some((find(&text[..end])?, &text[end..])));
        let (language, rest) = named.filter(|(it, _)| it.can_run()).ok_or_else(|| {
            format!("{text:?} does not name a language; `gavel languages` lists them")
        })?;

        let mut parts = rest.split('+');
        let version = parts.next().and_then(|first| first.strip_prefix('@'));
        if let Some(version) = version.filter(|it| *it != Self::LATEST && !is_version(it)) {
            return Err(format!("{version:?} is not a version, such as 3.12 or latest"));
        }
        let extras: Vec<_> = parts.map(str::to_lowercase).collect();
        if let Some(extra) = extras.iter().find(|extra| !is_extra(extra)) {
            return Err(format!("{extra:?} is not a package, such as requests or numpy=2.1"));
        }
        if extras.len() > MAX_EXTRAS {
            return Err(format!("a toolchain takes at most {MAX_EXTRAS} extra packages"));
        }
        let spec = Self { version: version.map(str::to_owned), extras, ..Self::new(language) };
        let conda = language.install().and_then(|sources| sources.conda.as_ref());
        if !spec.extras.is_empty() && !conda.is_some_and(|conda| conda.extras) {
            return Err(format!("{} takes no extra packages", spec.slug()));
        }
        Ok(spec)
    }

    pub fn slug(&self) -> &str {
        self.language.slug().unwrap_or_default()
    }
}

impl fmt::Display for Spec {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.slug())?;
        self.version.iter().try_for_each(|version| write!(formatter, "@{version}"))?;
        self.extras.iter().try_for_each(|extra| write!(formatter, "+{extra}"))
    }
}

fn is_word(text: &str) -> bool {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "._-".contains(it);
    text.starts_with(|it: char| it.is_ascii_alphanumeric())
        && text.len() <= MAX_WORD_LENGTH
        && text.chars().all(is_plain)
        && !FILE_ENDINGS.iter().any(|ending| text.ends_with(ending))
}

fn is_version(text: &str) -> bool {
    is_word(text) && text.starts_with(|it: char| it.is_ascii_digit()) && !text.ends_with('.')
}

fn is_extra(text: &str) -> bool {
    text.split_once('=')
        .map_or(is_word(text), |(name, version)| is_word(name) && is_version(version))
}

#[cfg(test)]
mod tests {
    use std::sync::LazyLock;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn parse(text: &str) -> Result<String, String> {
        static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(|| Catalogue::builtin().unwrap());
        Spec::read(&CATALOGUE, text).map(|spec| spec.to_string())
    }

    #[test]
    fn any_name_of_a_language_leads_to_its_slug() {
        for (text, expected) in [
            ("Golang", "go"),
            ("71@latest", "python@latest"),
            ("c++", "cpp"),
            ("g++@13", "cpp@13"),
            ("py@3.12+Requests+numpy=2.1", "python@3.12+requests+numpy=2.1"),
            ("python+ruamel.yaml", "python+ruamel.yaml"),
        ] {
            assert_eq!(parse(text).as_deref(), Ok(expected));
        }
    }

    #[test]
    fn what_could_be_an_option_a_file_or_a_channel_is_refused() {
        for (text, complaint) in [
            ("--help", "does not name a language"),
            ("1", "does not name a language"),
            ("python@", "is not a version"),
            ("python@--offline", "is not a version"),
            ("python@3.12 -c evil", "is not a version"),
            ("python@../3", "is not a version"),
            ("python+-c", "is not a package"),
            ("python+", "is not a package"),
            ("python+evil::numpy", "is not a package"),
            ("python+evil.tar.bz2", "is not a package"),
            ("python+a=1.conda", "is not a package"),
            ("go+requests", "go takes no extra packages"),
        ] {
            assert!(parse(text).unwrap_err().contains(complaint), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(9), ..Default::default() })]

        #[test]
        fn what_is_accepted_reads_back_the_same(text in "(py|c\\+\\+|é)([@+][a3é./= -]{0,3}){0,3}") {
            if let Ok(written) = parse(&text) {
                prop_assert!(!written.contains([' ', '/']) && !written.contains("+-"));
                prop_assert_eq!(parse(&written), Ok(written));
            }
        }
    }
}
