//! The routes that list languages.

use gavel_core::LanguageId;
use gavel_languages::Language;
use gavel_service::AvailableLanguages;
use serde_json::json;

use super::edition::Edition;
use crate::http::params::coerce;
use crate::http::{AuthenticatedRequest, Error, Reply, reply};

pub async fn installed(request: AuthenticatedRequest) -> Reply {
    let available = request.service.languages.current().await?;
    let in_full = request.params.bytes("fields").is_some_and(|fields| fields.trim_ascii() == b"*");
    let listed = sorted(&request, &available).filter(|(_, it)| available.accepts(it)).map(
        |(id, language)| {
            let mut entry = json!({ "id": id, "name": available.name(language) });
            if in_full {
                entry["slug"] = language.slug().into();
                entry["aliases"] = json!(language.aliases());
                entry["version"] = available.version(language.id()).into();
                entry["versions"] = available.versions(language.id()).collect();
                entry["libraries"] = json!(available.libraries(language.id()));
                entry["frameworks"] = available.frameworks(language.id(), None).collect();
            }
            entry
        },
    );
    Ok(reply::ok(&listed.collect::<Vec<_>>()))
}

/// Lists the whole catalogue, installed or not.
pub async fn all(request: AuthenticatedRequest) -> Reply {
    let available = request.service.languages.current().await?;
    let listed = sorted(&request, &available).map(|(id, language)| {
        json!({
            "id": id,
            "name": available.name(language),
            "is_archived": language.is_archived(),
        })
    });
    Ok(reply::ok(&listed.collect::<Vec<_>>()))
}

pub async fn show(request: AuthenticatedRequest) -> Reply {
    let available = request.service.languages.current().await?;
    let id = u32::try_from(coerce::leading_integer(request.segment("id").as_bytes()));
    let language = id.ok().and_then(|id| available.catalogue.get(LanguageId(id)));
    let language = language.ok_or_else(|| Error::not_found("no language has this id"))?;
    let (id, language) =
        (language.id(), Edition::of(&request).meant_by(language, &available.catalogue));
    // Clients take null to mean that the language has no such step.
    let unknown = |has_step: bool| has_step.then(|| "not available".to_owned());
    Ok(reply::ok(&json!({
        "id": id,
        "name": available.name(language),
        "is_archived": language.is_archived(),
        "source_file": language.source_file(),
        "compile_cmd": language.compile_command().or_else(|| unknown(language.is_compiled())),
        "run_cmd": language.run_command().or_else(|| unknown(!language.is_multi_file())),
    })))
}

/// Sorts by name, ignoring case and punctuation.
fn sorted<'a>(
    request: &AuthenticatedRequest,
    available: &'a AvailableLanguages,
) -> impl Iterator<Item = (LanguageId, &'a Language)> {
    let mut languages = Edition::of(request).languages(&available.catalogue);
    languages.sort_by_cached_key(|(id, language)| {
        let name = available.name(language).to_lowercase();
        (name.replace(|it: char| !it.is_alphanumeric(), ""), name, *id)
    });
    languages.into_iter()
}
