//! The installed versions of each language, and npm's selectors over them.

use gavel_languages::{Catalogue, Language, version_order};
use gavel_service::AvailableLanguages;
use nodejs_semver::{MAX_SAFE_INTEGER, Range, Version};
use schemars::JsonSchema;
use serde::Serialize;

use super::dialects::Dialect;
use crate::http::{AuthenticatedRequest, Reply, reply};

/// Piston's version of `file`, which serves every language that has none.
const NO_VERSION: &str = "0.0.1";

pub struct Runtime<'a> {
    pub dialect: Dialect<'a>,
    pub language: &'a Language,
    /// The version as the toolchain writes it.
    pub exact: Option<&'a str>,
    /// The version's first three numbers, which are what selectors can match.
    pub version: Version,
}

impl<'a> Runtime<'a> {
    pub fn all(available: &'a AvailableLanguages) -> impl Iterator<Item = Self> {
        let installed =
            Dialect::all(&available.catalogue).filter(|(_, it)| available.is_installed(it));
        installed.flat_map(|(dialect, language)| {
            let mut versions: Vec<_> = available.versions(language.id()).map(Some).collect();
            if versions.is_empty() {
                versions.push(None);
            }
            versions.into_iter().map(move |exact| Self {
                dialect,
                language,
                exact,
                version: semver(exact),
            })
        })
    }

    /// The highest version that the selector matches, of a language with this name or alias.
    pub fn find(available: &'a AvailableLanguages, name: &str, selector: &str) -> Option<Self> {
        let range = Range::parse(selector).ok()?;
        let fitting =
            Self::all(available).filter(|it| it.is_called(name) && range.satisfies(&it.version));
        fitting.max_by(|one, other| one.version.cmp(&other.version))
    }

    pub fn is_called(&self, name: &str) -> bool {
        self.dialect.name == name || self.aliases().any(|alias| alias == name)
    }

    fn aliases(&self) -> impl Iterator<Item = String> {
        self.dialect.aliases(self.language).map(|alias| match alias.contains('{') {
            true => alias
                .replace("{major}", &self.version.major().to_string())
                .replace("{minor}", &self.version.minor().to_string()),
            false => alias.to_owned(),
        })
    }
}

pub fn semver(exact: Option<&str>) -> Version {
    let numbers = version_order(exact.unwrap_or(NO_VERSION));
    let number = |place: usize| numbers.get(place).map_or(0, |&it| it.min(MAX_SAFE_INTEGER));
    Version::from((number(0), number(1), number(2)))
}

/// The installer's name for a version of `language` that `range` would match.
///
/// It is made from numbers, so none of a caller's text reaches a command or a log.
pub fn toolchain_for(language: &Language, range: &Range) -> Option<String> {
    const FAR: u64 = 1_000_000;
    let (slug, least) = (language.slug()?, range.min_version()?);
    let (major, minor, patch) = (least.major(), least.minor(), least.patch());
    let reaches = |version: (u64, u64, u64)| range.satisfies(&version.into());
    Some(match () {
        () if reaches((0, 0, 0)) && reaches((FAR, 0, 0)) => slug.to_owned(),
        () if reaches((FAR, 0, 0)) => format!("{slug}@latest"),
        () if reaches((major, FAR, 0)) => format!("{slug}@{major}"),
        () if reaches((major, minor, FAR)) => format!("{slug}@{major}.{minor}"),
        () => format!("{slug}@{major}.{minor}.{patch}"),
    })
}

/// The toolchain whose installation would make `name` and `selector` match.
pub fn remedy(catalogue: &Catalogue, name: &str, selector: &str) -> Option<String> {
    let called = |name: &str| {
        let mut all = Dialect::all(catalogue).filter(|(_, language)| language.install().is_some());
        all.find(|(it, language)| it.is_called(language, name)).map(|(_, language)| language)
    };
    let range = Range::parse(selector).ok()?;
    if let Some(language) = called(name) {
        return toolchain_for(language, &range);
    }
    // An alias such as `python3.12`.
    let (name, version) = name.split_at(name.find(|it: char| it.is_ascii_digit())?);
    toolchain_for(called(name)?, &range.intersect(&Range::parse(version).ok()?)?)
}

#[derive(Serialize, JsonSchema)]
pub struct PistonRuntime<'a> {
    language: &'a str,
    version: String,
    aliases: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    runtime: Option<&'a str>,
}

pub async fn list(request: AuthenticatedRequest) -> Reply {
    let available = request.service.languages.current().await?;
    let listed = Runtime::all(&available).map(|it| PistonRuntime {
        language: it.dialect.name,
        version: it.version.to_string(),
        aliases: it.aliases().collect(),
        runtime: it.dialect.package,
    });
    Ok(reply::ok(&Vec::from_iter(listed)))
}
