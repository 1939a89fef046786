//! How users name a toolchain: `go`, `python@3.12`, `python@3.12+requests+numpy=2`, `rust+rand`.

use std::fmt;

use gavel_core::LanguageId;

use crate::{Catalogue, Language};

const MAX_LENGTH: usize = 2000;
const MAX_WORD_LENGTH: usize = 64;
const MAX_LIBRARY_LENGTH: usize = 200;
/// Package managers read an argument that ends like this as a file.
const FILE_ENDINGS: [&str; 5] = [".conda", ".tar.bz2", ".tgz", ".tar", ".tar.gz"];

/// A language, perhaps with a version and extra packages. No part can be taken for an option.
#[derive(Clone, Debug)]
pub struct Spec {
    pub language: Language,
    /// The first parts of a version, or `latest`.
    pub(crate) version: Option<String>,
    additions: Additions,
}

/// What follows the plus signs. Each is `name` or `name=version`.
#[derive(Clone, Debug)]
enum Additions {
    /// Conda packages, which go into the toolchain's prefix.
    Extras(Vec<String>),
    /// Packages of the language's own ecosystem, which all of its toolchains see.
    Libraries(Vec<String>),
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct InvalidSpec(pub(super) String);

impl Spec {
    pub(crate) const LATEST: &str = "latest";
    pub(crate) const MAX_EXTRAS: usize = 100;

    pub fn new(language: &Language) -> Self {
        Self { language: language.clone(), version: None, additions: Additions::Extras(Vec::new()) }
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
        let additions = Additions::read(language, &Vec::from_iter(parts))?;
        Ok(Self { language: language.clone(), version: version.map(str::to_owned), additions })
    }

    pub(crate) fn extras(&self) -> &[String] {
        if let Additions::Extras(extras) = &self.additions { extras } else { &[] }
    }

    pub fn libraries(&self) -> &[String] {
        if let Additions::Libraries(libraries) = &self.additions { libraries } else { &[] }
    }

    pub fn slug(&self) -> &str {
        self.language.slug().unwrap_or_default()
    }
}

impl Additions {
    fn read(language: &Language, parts: &[&str]) -> Result<Self, String> {
        if parts.len() > Spec::MAX_EXTRAS {
            return Err(format!("a toolchain takes at most {} extra packages", Spec::MAX_EXTRAS));
        }
        let refuse = |part, example| format!("{part:?} is not a package, such as {example}");
        if let Some(names) = language.ecosystem().and_then(|it| it.names.as_ref()) {
            let is_name = |it: &str| it.len() <= MAX_LIBRARY_LENGTH && names.pattern.is_all_of(it);
            // Go's users write a version with a `v` before it.
            let libraries = parts.iter().map(|part| part.replacen("=v", "=", 1));
            let libraries = Vec::from_iter(libraries);
            return match libraries.iter().position(|it| !is_package(it, is_name)) {
                Some(place) => Err(refuse(parts[place], names.example.as_str())),
                None => Ok(Self::Libraries(libraries)),
            };
        }
        let extras = Vec::from_iter(parts.iter().map(|part| part.to_lowercase()));
        if let Some(place) = extras.iter().position(|extra| !is_package(extra, is_word)) {
            return Err(refuse(parts[place], "requests or numpy=2.1"));
        }
        let conda = language.install().and_then(|sources| sources.conda.as_ref());
        if !extras.is_empty() && !conda.is_some_and(|conda| conda.extras) {
            return Err(format!("{} takes no extra packages", language.slug().unwrap_or_default()));
        }
        Ok(Self::Extras(extras))
    }
}

impl fmt::Display for Spec {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.slug())?;
        self.version.iter().try_for_each(|version| write!(formatter, "@{version}"))?;
        let (Additions::Extras(added) | Additions::Libraries(added)) = &self.additions;
        added.iter().try_for_each(|package| write!(formatter, "+{package}"))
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

fn is_package(text: &str, is_name: impl Fn(&str) -> bool) -> bool {
    text.split_once('=')
        .map_or(is_name(text), |(name, version)| is_name(name) && is_version(version))
}

/// The `name` of `name=version`.
pub(super) fn package_name(package: &str) -> &str {
    package.split_once('=').map_or(package, |(name, _)| name)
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
            ("node@22+@scope/a.b=1.2+JSONStream", "javascript@22+@scope/a.b=1.2+JSONStream"),
            ("rs+serde/derive=1+num-traits", "rust+serde/derive=1+num-traits"),
            ("go+example.com/Some/thing/v2=v2.1", "go+example.com/Some/thing/v2=2.1"),
            ("java+org.example:a-b=33.0-jre", "java+org.example:a-b=33.0-jre"),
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
            ("lua+requests", "lua takes no extra packages"),
            ("go+requests", "such as github.com/google/uuid"),
            ("go+example.com/../a", "is not a package"),
            ("java+gson", "such as com.google.code.gson:gson"),
            ("java+a:../b", "is not a package"),
            ("rust+a\"b", "is not a package"),
            ("rust+a\nb", "is not a package"),
            ("javascript+--global", "is not a package"),
            ("javascript+someone/repository", "is not a package"),
            ("javascript+a=1.tgz", "is not a package"),
            ("javascript+a=file:b", "is not a package"),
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

        #[test]
        fn no_library_is_an_option_or_a_path(text in "(js|rs|go|java)(\\+[av1@:é./= \"-]{0,6}){1,2}") {
            if let Ok(written) = parse(&text) {
                let signs = [" ", "\"", "+-", "+.", "+/", "/.", "//"];
                prop_assert!(!signs.iter().any(|sign| written.contains(sign)), "{}", written);
                prop_assert_eq!(parse(&written), Ok(written));
            }
        }
    }
}
