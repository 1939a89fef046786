//! `/api/v2/packages`: what the workers have installed, and what they can install.

use std::collections::BTreeMap;

use gavel_languages::{Catalogue, Language};
use gavel_service::{Change, Changed};
use nodejs_semver::{Range, Version};
use serde_json::json;

use super::dialects::Dialect;
use super::fields::Fields;
use super::runtimes::{self, Runtime};
use crate::http::{AuthenticatedRequest, Error, Reply, Result, reply, run_blocking};

/// Only a worker can learn which versions there are, so what is not installed shows a selector.
pub async fn list(request: AuthenticatedRequest) -> Reply {
    let available = request.service.languages.current().await?;
    let mut packages = BTreeMap::new();
    for Runtime { dialect, version, .. } in Runtime::all(&available) {
        packages.insert((package_name(dialect), version.to_string()), true);
    }
    for (dialect, language) in Dialect::all(&available.catalogue) {
        if language.install().is_some() && !available.is_installed(language) {
            packages.insert((package_name(dialect), "*".to_owned()), false);
        }
    }
    let listed = packages.into_iter().map(|((name, version), installed)| {
        json!({ "language": name, "language_version": version, "installed": installed })
    });
    Ok(reply::ok(&Vec::from_iter(listed)))
}

pub async fn install(request: AuthenticatedRequest) -> Reply {
    let package = PackageRequest::receive(request).await?;
    let available = package.request.service.languages.current().await?;
    let (mut newest, mut present) = (None, None);
    for language in package.languages(&available.catalogue)? {
        let toolchain = runtimes::toolchain_for(language, &package.range);
        let toolchain = toolchain.filter(|_| language.install().is_some());
        let change = Change::Install(toolchain.ok_or_else(|| package.unknown())?);
        match package.carry_out(change).await? {
            (true, version) => newest = Some(version),
            (false, version) => present = Some(version),
        }
    }
    // The newest that there is may still be too old.
    let fitting = |version: Option<Version>| version.filter(|it| package.range.satisfies(it));
    match (fitting(newest), fitting(present)) {
        (Some(version), _) => package.done(&version),
        (None, Some(_)) => Err(Error::failed("Already installed")),
        (None, None) => Err(package.unknown()),
    }
}

pub async fn remove(request: AuthenticatedRequest) -> Reply {
    let package = PackageRequest::receive(request).await?;
    let available = package.request.service.languages.current().await?;
    let mut removed = None;
    for language in package.languages(&available.catalogue)? {
        let highest = Runtime::all(&available)
            .filter(|it| it.language.id() == language.id() && package.range.satisfies(&it.version))
            .max_by(|one, other| one.version.cmp(&other.version));
        if let Some(Runtime { dialect, exact: Some(exact), version, .. }) = highest {
            let change = Change::Remove(format!("{}@{exact}", dialect.slug));
            let (is_removed, _) = package.carry_out(change).await?;
            removed = is_removed.then_some(version).or(removed);
        }
    }
    match removed {
        Some(version) => package.done(&version),
        None => {
            Err(Error::failed(format!("{}-{} is not installed", package.name, package.selector)))
        }
    }
}

fn package_name(dialect: Dialect<'_>) -> &str {
    dialect.package.unwrap_or(dialect.name)
}

struct PackageRequest {
    request: AuthenticatedRequest,
    name: String,
    selector: String,
    range: Range,
}

impl PackageRequest {
    async fn receive(mut request: AuthenticatedRequest) -> Result<Self> {
        request.service.policy.check_may_operate(&request.principal)?;
        let json = request.body().await?;
        let read = run_blocking(json.len(), move || Fields::of_body(&json)?.language_and_version());
        let (name, selector) = read.await??;
        let range = Range::parse(&selector).map_err(|_| unknown(&name, &selector))?;
        Ok(Self { request, name, selector, range })
    }

    /// The languages of the package with this name, such as `gcc`, or else the language with it.
    fn languages<'a>(&self, catalogue: &'a Catalogue) -> Result<Vec<&'a Language>> {
        let those = |is_it: &dyn Fn(Dialect, &Language) -> bool| {
            let found =
                Dialect::all(catalogue).filter(|(dialect, language)| is_it(*dialect, language));
            Some(Vec::from_iter(found.map(|(_, language)| language))).filter(|it| !it.is_empty())
        };
        those(&|dialect, _| package_name(dialect) == self.name)
            .or_else(|| those(&|dialect, language| dialect.is_called(language, &self.name)))
            .ok_or_else(|| self.unknown())
    }

    /// Whether anything changed, and the version that the workers name.
    async fn carry_out(&self, change: Change) -> Result<(bool, Version)> {
        match self.request.service.change_toolchain(&self.request.principal, change).await? {
            Changed::Done { version } => Ok((true, runtimes::semver(version.as_deref()))),
            Changed::Unchanged { version } => Ok((false, runtimes::semver(version.as_deref()))),
            Changed::NoSuchVersion(_) | Changed::Declined => Err(self.unknown()),
            Changed::Failed(cause) => Err(Error::failed(cause)),
        }
    }

    fn done(&self, version: &Version) -> Reply {
        Ok(reply::ok(&json!({ "language": self.name, "version": version.to_string() })))
    }

    fn unknown(&self) -> Error {
        unknown(&self.name, &self.selector)
    }
}

fn unknown(name: &str, selector: &str) -> Error {
    Error::not_found(format!("Requested package {name}-{selector} does not exist"))
}
