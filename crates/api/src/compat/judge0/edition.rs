//! Judge0 has two editions, whose ids clash. The API is served once for each.
//!
//! The official SDK knows its default language, Python for ML, only in Extra CE, and takes a URL
//! for each edition.

use gavel_core::LanguageId;
use gavel_languages::{Catalogue, Language};

use crate::http::AuthenticatedRequest;

/// The ids of Extra CE whose languages Gavel has. All but the last are archived ones in CE.
const EXTRA_IDS: [(u32, &str); 9] = [
    (1, "c-clang"),
    (2, "cpp-clang"),
    (4, "java"),
    (9, "nim"),
    (10, "python-ml"),
    (20, "visual-basic"),
    (22, "csharp"),
    (24, "fsharp"),
    (89, "multi-file"),
];

#[derive(Clone, Copy)]
pub enum Edition {
    Ce,
    ExtraCe,
}

impl Edition {
    pub const EXTRA_BASE: &str = "/extra";

    pub fn of(request: &AuthenticatedRequest) -> Self {
        request.http.app_data().copied().unwrap_or(Self::Ce)
    }

    /// Clients choose language ids by this version, so it names the API and not this program.
    pub const fn version(self) -> &'static str {
        match self {
            Self::Ce => "1.13.1",
            Self::ExtraCe => "1.13.1-extra",
        }
    }

    /// The languages that the edition lists, each with the id that it has there.
    pub fn languages(self, catalogue: &Catalogue) -> Vec<(LanguageId, &Language)> {
        match self {
            Self::Ce => catalogue.iter().map(|language| (language.id(), language)).collect(),
            Self::ExtraCe => (EXTRA_IDS.iter())
                .filter_map(|(id, name)| Some((LanguageId(*id), catalogue.by_name(name)?)))
                .collect(),
        }
    }

    /// The language that the edition means by the id that `in_ce` has in CE.
    pub fn meant_by<'a>(self, in_ce: &'a Language, catalogue: &'a Catalogue) -> &'a Language {
        let Self::ExtraCe = self else { return in_ce };
        let mut languages = self.languages(catalogue).into_iter();
        languages.find(|(id, _)| *id == in_ce.id()).map_or(in_ce, |(_, language)| language)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_id_of_extra_ce_leads_to_its_language_there_alone() {
        let catalogue = Catalogue::builtin().unwrap();
        for (id, name) in EXTRA_IDS {
            let in_ce = catalogue.get(LanguageId(id)).unwrap();
            assert_eq!(Edition::ExtraCe.meant_by(in_ce, &catalogue).slug(), Some(name));
            assert_eq!(Edition::Ce.meant_by(in_ce, &catalogue).id(), LanguageId(id));
        }
    }
}
