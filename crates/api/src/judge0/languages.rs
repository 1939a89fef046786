//! The routes that list languages.

use gavel_core::LanguageId;
use gavel_languages::Language;
use serde_json::json;

use super::call::Call;
use super::refusal::Refusal;
use super::{Reply, coerce};
use crate::languages::Offer;
use crate::reply;

pub async fn installed(call: Call) -> Reply {
    let offer = call.service.languages.current().await?;
    let in_full = call.params.bytes("fields").is_some_and(|fields| fields.trim_ascii() == b"*");
    let listed = sorted(&offer).filter(|language| offer.accepts(language)).map(|language| {
        let mut entry = json!({ "id": language.id(), "name": offer.name(language) });
        if in_full {
            entry["slug"] = language.slug().into();
            entry["aliases"] = json!(language.aliases());
            entry["version"] = offer.version(language.id()).into();
            entry["versions"] = offer.versions(language.id()).collect();
        }
        entry
    });
    Ok(reply::ok(&listed.collect::<Vec<_>>()))
}

/// The whole catalogue, installed or not.
pub async fn all(call: Call) -> Reply {
    let offer = call.service.languages.current().await?;
    let listed = sorted(&offer).map(|language| {
        json!({
            "id": language.id(),
            "name": offer.name(language),
            "is_archived": language.is_archived(),
        })
    });
    Ok(reply::ok(&listed.collect::<Vec<_>>()))
}

pub async fn show(call: Call) -> Reply {
    let offer = call.service.languages.current().await?;
    let id = u32::try_from(coerce::leading_integer(call.segment("id").as_bytes()));
    let language = id.ok().and_then(|id| offer.catalogue.get(LanguageId(id)));
    let language =
        language.ok_or_else(|| Refusal::not_found(&call.request, "no language has this id"))?;
    // Clients take null to mean that the language has no such step.
    let unknown = |has_step: bool| has_step.then(|| "not available".to_owned());
    Ok(reply::ok(&json!({
        "id": language.id(),
        "name": offer.name(language),
        "is_archived": language.is_archived(),
        "source_file": language.source_file(),
        "compile_cmd": language.compile_command().or_else(|| unknown(language.is_compiled())),
        "run_cmd": language.run_command().or_else(|| unknown(!language.is_multi_file())),
    })))
}

/// By name, ignoring case and punctuation.
fn sorted(offer: &Offer) -> impl Iterator<Item = &Language> {
    let mut languages: Vec<_> = offer.catalogue.iter().collect();
    languages.sort_by_cached_key(|language| {
        let name = offer.name(language).to_lowercase();
        (name.replace(|it: char| !it.is_alphanumeric(), ""), name, language.id())
    });
    languages.into_iter()
}
