//! Finds the language that `language_id` or `language` names.

use gavel_core::LanguageId;
use gavel_languages::Language;

use super::{Reader, Reading};
use crate::judge0::coerce;
use crate::judge0::params::{Params, Value};

/// The one of the two that counts: `language` only when `language_id` is absent.
pub fn language_field(params: &Params) -> &'static str {
    let has = |name| coerce::word(params.get(name)).is_some();
    if has("language") && !has("language_id") { "language" } else { "language_id" }
}

impl<'a> Reader<'a> {
    pub fn language(&self, params: &Params) -> Reading<&'a Language> {
        let field = language_field(params);
        let (catalogue, sent) = (&self.offer.catalogue, params.get(field));
        let name = || coerce::excerpt(coerce::word(sent).unwrap_or_default());
        let id = match (sent, coerce::number(sent)) {
            (_, Err(_)) if field == "language" => return self.by_name(&name()),
            (Value::Bool(flag), _) => f64::from(*flag),
            (_, Ok(Some(number))) => number.trunc(),
            (_, Ok(None)) => return Err("language with id  doesn't exist".to_owned()),
            (_, Err(_)) => {
                let complaint =
                    format!("{} is neither a number nor the name of a language", name());
                return catalogue.by_name(&name()).ok_or(complaint);
            }
        };
        let id = id as i128;
        let language = u32::try_from(id).ok().and_then(|id| catalogue.get(LanguageId(id)));
        language.ok_or_else(|| format!("language with id {id} doesn't exist"))
    }

    /// `python@3.12` takes any installed 3.12, but not 3.1.
    fn by_name(&self, sent: &str) -> Reading<&'a Language> {
        let (name, wanted) = sent.split_once('@').map_or((sent, None), |(it, at)| (it, Some(at)));
        let named = self.offer.catalogue.by_name(name).ok_or_else(|| {
            format!("{name:?} is not the name of a language; GET /languages?fields=* lists them")
        })?;
        let Some(wanted) = wanted.map(str::trim) else { return Ok(named) };
        self.check_available(named)?;
        let installed = self.offer.version(named.id());
        let rest = installed.and_then(|version| version.strip_prefix(wanted));
        match (installed, rest) {
            (_, Some(rest)) if rest.is_empty() || rest.starts_with('.') => Ok(named),
            (Some(version), _) => Err(format!("{sent} is not installed; the version is {version}")),
            (None, _) => Err(format!("{sent} is not installed; no worker has named a version")),
        }
    }

    pub fn check_available(&self, language: &Language) -> Reading<()> {
        let id = language.id();
        if language.is_archived() {
            Err(format!("language with id {id} is archived and cannot be used anymore"))
        } else if !self.offer.includes(language) {
            Err(format!("language with id {id} is not installed; {}", language.install_hint()))
        } else {
            Ok(())
        }
    }

    /// Checks the languages of a stored problem's checker and interactor.
    pub fn check_jury(&self, languages: &[LanguageId]) -> Reading<()> {
        let mut languages = languages.iter().filter_map(|id| self.offer.catalogue.get(*id));
        languages
            .try_for_each(|language| self.check_available(language))
            .map_err(|cause| format!("has a checker or an interactor whose {cause}"))
    }
}
