//! Finds the language that `language_id` or `language` names.

use gavel_core::LanguageId;
use gavel_languages::Language;

use super::{Reader, Reading};
use crate::http::params::{Params, Value, coerce};

/// The field that counts, which is `language` only when `language_id` is absent.
pub fn language_field(params: &Params) -> &'static str {
    let has = |name| coerce::word(params.get(name)).is_some();
    if has("language") && !has("language_id") { "language" } else { "language_id" }
}

impl<'a> Reader<'a> {
    /// Gives the exact version too, if the name asks for one.
    pub fn language(&self, params: &Params) -> Reading<(&'a Language, Option<String>)> {
        let field = language_field(params);
        let (catalogue, sent) = (&self.languages.catalogue, params.get(field));
        let name = || coerce::excerpt(coerce::word(sent).unwrap_or_default());
        let id = match (sent, coerce::number(sent)) {
            (_, Err(_)) if field == "language" => return self.languages.select(&name()),
            (Value::Bool(flag), _) => f64::from(*flag),
            (_, Ok(Some(number))) => number.trunc(),
            (_, Ok(None)) => return Err("language with id  doesn't exist".to_owned()),
            (_, Err(_)) => {
                let complaint =
                    format!("{} is neither a number nor the name of a language", name());
                return catalogue.by_name(&name()).map(|it| (it, None)).ok_or(complaint);
            }
        };
        let id = id as i128;
        let language = u32::try_from(id).ok().and_then(|id| catalogue.get(LanguageId(id)));
        language.map(|it| (it, None)).ok_or_else(|| format!("language with id {id} doesn't exist"))
    }

    /// Checks the languages of a stored problem's checker and interactor.
    pub fn check_jury(&self, ids: &[LanguageId]) -> Reading<()> {
        let mut known = ids.iter().filter_map(|id| self.languages.catalogue.get(*id));
        known
            .try_for_each(|language| self.languages.check(language))
            .map_err(|cause| format!("has a checker or an interactor whose {cause}"))
    }
}
