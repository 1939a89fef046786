//! What the doors for agents share: each runs one piece of code in a language that it names.

use gavel_core::Request;
use gavel_languages::Language;

use crate::json::quoted;
use crate::languages::Offer;

/// Every language that takes a single source, installed or not, once and by its short name.
pub fn languages(offer: &Offer) -> Vec<(&str, &Language)> {
    let all = offer.catalogue.iter().filter(|it| it.id() == it.main_id() && takes_snippets(it));
    let mut named: Vec<_> = all.filter_map(|it| Some((it.slug()?, it))).collect();
    named.sort_by_key(|(name, _)| *name);
    named
}

pub fn installed(offer: &Offer) -> Vec<&str> {
    languages(offer).into_iter().filter(|(_, it)| offer.includes(it)).map(|it| it.0).collect()
}

/// Finds an installed language by any of its names, or says which there are. A name such as
/// `python@3.11` also gives the exact version.
pub fn language<'a>(
    offer: &'a Offer,
    sent: &str,
) -> Result<(&'a Language, Option<String>), String> {
    let name = sent.split_once('@').map_or(sent, |(name, _)| name);
    let cause = match offer.catalogue.by_name(name).filter(|it| takes_snippets(it)) {
        Some(language) if offer.accepts(language) => return offer.select(&quoted(sent)),
        Some(language) => format!("is not installed; {}", language.install_hint()),
        None => "is not supported".to_owned(),
    };
    let (name, others) = (quoted(name), installed(offer).join(", "));
    Err(format!("the language {name:?} {cause}. These are installed: {others}"))
}

fn takes_snippets(language: &Language) -> bool {
    language.can_run() && !language.is_multi_file()
}

/// Compiles with optimisation, and keeps what Python printed before it was stopped.
pub fn tune(request: &mut Request, language: &Language) {
    request.options.optimize = true;
    request.options.unbuffered = language.extensions().iter().any(|ending| ending == "py");
}
