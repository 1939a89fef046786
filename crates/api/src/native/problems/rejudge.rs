//! Judges the submissions to a problem again.

use std::sync::Arc;

use actix_web::http::StatusCode;
use gavel_core::Kilobytes;
use gavel_service::{MAX_REJUDGES, Rejudged};
use serde::Serialize;

use super::description::of_a_problem;
use crate::http::openapi::schema::{list, object, record, string};
use crate::http::openapi::{Operation, Subject};
use crate::http::params::{Params, coerce};
use crate::http::{AuthenticatedRequest, Error, Reply, Result, reply};
use crate::native::reader::problem_id;
use crate::native::{filter, schemas};

const CALLBACK_URL: &str = "callback_url";
const MAX_BODY: (Kilobytes, &str) = (Kilobytes(64), "the limit on a rejudge's filters");

#[derive(Serialize)]
struct Started {
    submissions: Vec<Rejudge>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    skipped: Vec<Skipped>,
}

#[derive(Serialize)]
struct Rejudge {
    token: String,
    rejudge_of: String,
}

#[derive(Serialize)]
struct Skipped {
    token: String,
    reason: String,
}

/// Adds the body's parameters to the query's, whatever its content type. Other routes ignore a
/// body that they cannot read, but to ignore a filter here would rejudge everything.
async fn read_body(request: &mut AuthenticatedRequest) -> Result<()> {
    let body = request.body_within(MAX_BODY).await?;
    let params = Params::from_body("", &body)?;
    let says_something = body.iter().any(|byte| byte.is_ascii_graphic() && !b"{}".contains(byte));
    if says_something && params.names().next().is_none() {
        return Err(Error::invalid("rejudge", "takes its filters as a JSON object or a form"));
    }
    request.params = Arc::new(params.overridden_by(Params::clone(&request.params)));
    Ok(())
}

pub async fn start(mut request: AuthenticatedRequest) -> Reply {
    request.service.policy.check_may_change(&request.principal)?;
    read_body(&mut request).await?;
    let AuthenticatedRequest { service, principal, params, .. } = &request;
    let (policy, access) = (&service.policy, &service.policy.access);
    // A misspelt filter would rejudge everything.
    let others = [CALLBACK_URL, &access.authentication.header, &access.authorization.header];
    if let Some(unknown) = params.names().find(|it| !filter::is_filter(it) && !others.contains(it))
    {
        let unknown = coerce::excerpt(unknown.as_bytes());
        return Err(Error::invalid("rejudge", format!("has the unknown parameter {unknown:?}")));
    }
    let refuse = |complaint: String| Error::invalid(CALLBACK_URL, complaint);
    let url = coerce::string(params.get(CALLBACK_URL)).map_err(|it| refuse(it.to_owned()))?;
    if let Some(url) = url.clone() {
        let checked = policy.callback(url, &service.own_addresses, principal.tenant());
        checked.map_err(|it| refuse(it.to_string()))?;
    }
    let id = problem_id(request.segment("id").as_bytes()).unwrap_or_default();
    let filter = filter::read(&request).await?;
    let rejudged = service.rejudge(principal, &id, &filter, url).await?;
    let Rejudged { submissions, skipped } =
        rejudged.ok_or_else(|| Error::not_found("no problem has this id"))?;

    let submissions = (submissions.into_iter())
        .map(|(new, old)| Rejudge { token: new.to_string(), rejudge_of: old.to_string() });
    let skipped =
        skipped.into_iter().map(|(old, reason)| Skipped { token: old.to_string(), reason });
    let started = Started { submissions: submissions.collect(), skipped: skipped.collect() };
    Ok(reply::json(StatusCode::CREATED, &started))
}

pub fn describe(Subject { policy, .. }: &Subject) -> Operation {
    let rejudge = record([("token", schemas::token()), ("rejudge_of", schemas::token())]);
    let skipped = list(record([("token", schemas::token()), ("reason", string())]))
        .about("The submissions that would be refused now, if there are any.");
    let started = object([("submissions", list(rejudge.named("Rejudge"))), ("skipped", skipped)]);
    let operation = of_a_problem("rejudge", "Judge the submissions again on the current version")
        .about(format!(
            "Each gets a new token, and no old result changes. A tenant may have {MAX_REJUDGES} \
             rejudges unfinished, which keep no new submission waiting for more than a turn."
        ))
        .authorized()
        .filtered()
        .reply(201, "They are queued.", started.requiring(&["submissions"]).named("Rejudges"))
        .refuses(400, "The problem is broken, or too many submissions match.")
        .may_not_find("No problem has this id.");
    let url = string().with("format", "uri").about("Is sent each new result.");
    if policy.features.callbacks { operation.query(CALLBACK_URL, url) } else { operation }
}
