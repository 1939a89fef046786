//! `/api/v2/packages`: what the workers have installed, and can.

use std::collections::BTreeMap;

use actix_web::http::StatusCode;
use actix_web::{HttpRequest, web};
use gavel_languages::{Catalogue, Language};
use gavel_store::{Change, Changed};
use nodejs_semver::{Range, Version};
use serde_json::json;

use super::Reply;
use super::dialects::Dialect;
use super::fields::Fields;
use super::runtimes::{self, Runtime};
use crate::door::Visit;
use crate::error::{Error, Result};
use crate::{body, reply};

/// Only a worker can learn which versions there are, so what is not installed shows a selector.
pub async fn list(request: HttpRequest) -> Reply {
    let offer = Visit::admit(&request)?.service.languages.current().await?;
    let mut packages = BTreeMap::new();
    for Runtime { dialect, version, .. } in Runtime::all(&offer) {
        packages.insert((package_name(dialect), version.to_string()), true);
    }
    for (dialect, language) in Dialect::all(&offer.catalogue) {
        if language.install().is_some() && !(offer.is_announced() && offer.includes(language)) {
            packages.insert((package_name(dialect), "*".to_owned()), false);
        }
    }
    let listed = packages.into_iter().map(|((name, version), installed)| {
        json!({ "language": name, "language_version": version, "installed": installed })
    });
    Ok(reply::ok(&Vec::from_iter(listed)))
}

pub async fn install(request: HttpRequest, payload: web::Payload) -> Reply {
    let order = Order::receive(&request, payload).await?;
    let offer = order.visit.service.languages.current().await?;
    let (mut newest, mut present) = (None, None);
    for language in order.languages(&offer.catalogue)? {
        let toolchain = runtimes::toolchain_for(language, &order.range);
        let toolchain = toolchain.filter(|_| language.install().is_some());
        let change = Change::Install(toolchain.ok_or_else(|| order.unknown())?);
        match order.carry_out(change).await? {
            (true, version) => newest = Some(version),
            (false, version) => present = Some(version),
        }
    }
    // The newest that there is may still be too old.
    let fitting = |version: Option<Version>| version.filter(|it| order.range.satisfies(it));
    match (fitting(newest), fitting(present)) {
        (Some(version), _) => order.done(&version),
        (None, Some(_)) => Err(failure("Already installed".to_owned()).into()),
        (None, None) => Err(order.unknown().into()),
    }
}

pub async fn remove(request: HttpRequest, payload: web::Payload) -> Reply {
    let order = Order::receive(&request, payload).await?;
    let offer = order.visit.service.languages.current().await?;
    let mut removed = None;
    for language in order.languages(&offer.catalogue)? {
        let highest = Runtime::all(&offer)
            .filter(|it| it.language.id() == language.id() && order.range.satisfies(&it.version))
            .max_by(|one, other| one.version.cmp(&other.version));
        if let Some(Runtime { dialect, exact: Some(exact), version, .. }) = highest {
            let change = Change::Remove(format!("{}@{exact}", dialect.slug));
            let (is_removed, _) = order.carry_out(change).await?;
            removed = is_removed.then_some(version).or(removed);
        }
    }
    match removed {
        Some(version) => order.done(&version),
        None => Err(failure(format!("{}-{} is not installed", order.name, order.selector)).into()),
    }
}

fn package_name(dialect: Dialect<'_>) -> &str {
    dialect.package.unwrap_or(dialect.name)
}

struct Order {
    visit: Visit,
    name: String,
    selector: String,
    range: Range,
}

impl Order {
    async fn receive(request: &HttpRequest, payload: web::Payload) -> Result<Self> {
        let visit = Visit::admit(request)?;
        visit.authorize()?;
        visit.service.check_open()?;
        let (json, _share) = visit.body(payload.into_inner()).await?;
        let (name, selector) = body::crunch(json.len(), move || {
            Fields::of_body(&json, |key| matches!(key, "language" | "version"))?
                .language_and_version()
        })
        .await??;
        let range = Range::parse(&selector).map_err(|_| unknown(&name, &selector))?;
        Ok(Self { visit, name, selector, range })
    }

    /// Those of the package with this name, such as `gcc`, or else the language with it.
    fn languages<'a>(&self, catalogue: &'a Catalogue) -> Result<Vec<&'a Language>> {
        let those = |is_it: &dyn Fn(Dialect, &Language) -> bool| {
            let found =
                Dialect::all(catalogue).filter(|(dialect, language)| is_it(*dialect, language));
            Some(Vec::from_iter(found.map(|(_, language)| language))).filter(|it| !it.is_empty())
        };
        those(&|dialect, _| package_name(dialect) == self.name)
            .or_else(|| {
                those(&|it, language| {
                    it.name == self.name || it.aliases(language).any(|it| it == self.name)
                })
            })
            .ok_or_else(|| self.unknown())
    }

    /// Whether anything changed, and the version that the workers name.
    async fn carry_out(&self, change: Change) -> Result<(bool, Version)> {
        match self.visit.service.change_toolchain(change).await? {
            Changed::Done { version } => Ok((true, runtimes::semver(version.as_deref()))),
            Changed::Unchanged { version } => Ok((false, runtimes::semver(version.as_deref()))),
            Changed::NoSuchVersion(_) | Changed::Declined => Err(self.unknown()),
            Changed::Failed(cause) => Err(failure(cause)),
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
    Error::new(StatusCode::NOT_FOUND, format!("Requested package {name}-{selector} does not exist"))
}

fn failure(cause: String) -> Error {
    Error::new(StatusCode::INTERNAL_SERVER_ERROR, cause)
}
