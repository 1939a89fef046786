//! The code that a solution to a stored problem starts from.

use gavel_core::LanguageTerms;
use serde_json::json;

use crate::http::params::coerce;
use crate::http::{AuthenticatedRequest, Error, Reply, base64, reply};
use crate::native::reader::{Reader, language_field, problem_id};

pub async fn show(request: AuthenticatedRequest) -> Reply {
    let (service, params) = (&request.service, &request.params);
    let id = problem_id(request.segment("id").as_bytes()).unwrap_or_default();
    let problem = service.problem(&request.principal, &id).await?;
    let problem = problem.ok_or_else(|| Error::not_found("no problem has this id"))?;

    let field = language_field(params);
    if coerce::word(params.get(field)).is_none() {
        return Err(Error::invalid("language", "can't be blank"));
    }
    let (languages, base64) = (service.languages.recent().await?, request.flag("base64_encoded")?);
    let reader = Reader { policy: &service.policy, languages: &languages, base64 };
    let refuse = |complaint: String| Error::invalid(field, complaint);
    let (language, _) = reader.language(params).map_err(refuse)?;

    let listed = &problem.summary.terms.languages;
    if LanguageTerms::among(listed, language.main_id()).is_none() {
        return Err(refuse("is not allowed in this problem".into()));
    }
    let own = match listed.is_empty() {
        true => Vec::new(),
        false => service.problem_tests(&problem).await?.terms.languages,
    };
    let code = match LanguageTerms::among(&own, language.main_id())
        .and_then(|it| it.starter.clone())
    {
        Some(code) => code,
        None => {
            let none =
                |cause: &str| Error::not_found(format!("the problem has no starter code: {cause}"));
            let function = problem.summary.function.ok_or_else(|| none("it has no function"))?;
            let starter = language.harness().map_err(refuse)?.starter.as_ref();
            let starter = starter
                .ok_or_else(|| refuse("has a harness that writes no starter code".into()))?;
            starter.write(&function).map_err(|cause| none(&cause))?
        }
    };
    let code = if base64 { base64::encode(code.as_bytes()) } else { code };
    Ok(reply::ok(&json!({ "language": language.slug(), "source_code": code })))
}
