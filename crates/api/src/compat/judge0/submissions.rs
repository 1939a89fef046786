//! The routes for one submission, and the list of all.

use actix_web::http::StatusCode;
use gavel_core::{Submission, Token};
use gavel_service::{Draft, Feature, Update};
use serde_json::json;

use super::status::{Status, status_and_exit};
use super::view::{NOT_UTF8, View};
use super::{attributes, idempotency};
use crate::http::params::coerce;
use crate::http::{AuthenticatedRequest, Document, Error, Reply, Result, reply};
use crate::native::events;

pub const PER_PAGE: u64 = 20;
pub const MAX_PER_PAGE: u64 = 1000;

pub async fn create(request: AuthenticatedRequest) -> Reply {
    let AuthenticatedRequest { service, principal, .. } = &request;
    service.policy.check_open()?;
    let wait = request.flag("wait")?;
    if wait {
        service.policy.require(Feature::Wait)?;
    }
    let checked = check(&request, wait).await;
    if checked.as_ref().is_err_and(|error| !error.status.is_server_error()) {
        // In Judge0 a full queue comes before these errors.
        service.check_room(1).await?;
    }
    let (view, draft) = checked?;

    let idempotency = idempotency::read(&request, Vec::new()).await?;
    if !wait {
        let token = service.submit(principal, vec![draft], idempotency).await?.pop();
        return Ok(reply::json(
            StatusCode::CREATED,
            &json!({ "token": token.map(|it| it.to_string()) }),
        ));
    }
    let submission =
        service.submit_and_wait(principal, draft, idempotency, view.selection()).await?;
    Ok(view.show_or_excuse(&submission).into_response(StatusCode::CREATED))
}

async fn check(request: &AuthenticatedRequest, wait: bool) -> Result<(View, Draft)> {
    let view = View::of(request).await?;
    let checked = attributes::check_all(request, vec![request.params.clone()], wait).await?.pop();
    Ok((view, checked.ok_or_else(|| Error::internal("a submission was not checked"))??))
}

pub async fn show(request: AuthenticatedRequest) -> Reply {
    let view = View::of(&request).await?;
    present(&view, fetch(&request, &[token(&request)?], &view).await?.pop().flatten())
}

pub async fn follow(request: AuthenticatedRequest) -> Reply {
    let (view, token) = (View::for_anyone(&request).await?, token(&request)?);
    let parts = view.selection().parts;
    let show = move |update: &Update| match update {
        Update::State(submission) => Document::Value(status_and_exit(submission).0.json()),
        Update::Case(index, case) => Document::Object(
            [("index", Document::of(*index))].into_iter().chain(view.case(case)).collect(),
        ),
        Update::Finished(submission) => view.show_or_excuse(submission),
    };
    events::follow(&request, token, parts, show).await?.ok_or_else(unknown)
}

pub async fn cancel(request: AuthenticatedRequest) -> Reply {
    let (view, token) = (View::of(&request).await?, token(&request)?);
    request.service.cancel(token).await?;
    let mut found =
        request.service.get(&request.principal, &[token], view.selection(), false).await?;
    present(&view, found.pop().flatten())
}

pub async fn delete(request: AuthenticatedRequest) -> Reply {
    let AuthenticatedRequest { service, principal, .. } = &request;
    // These checks are made early, so that errors come in Judge0's order.
    service.policy.check_may_change(principal)?;
    let view = View::of(&request).await?.in_base64();
    service.policy.require(Feature::Delete)?;
    match service.delete(principal, token(&request)?, view.selection()).await {
        Err(gavel_service::Error::Unfinished { is_running }) => {
            let status = if is_running { Status::PROCESSING } else { Status::IN_QUEUE };
            let (id, description) = (status.id(), status.description());
            let cause =
                format!("submission cannot be deleted because its status is {id} ({description})");
            Err(Error::bad_request(cause))
        }
        deleted => present(&view, deleted?),
    }
}

pub async fn list(request: AuthenticatedRequest) -> Reply {
    let AuthenticatedRequest { service, principal, params, .. } = &request;
    service.policy.authorize(principal)?;
    let view = View::of(&request).await?;
    let positive = |name, default| match params.bytes(name).map(coerce::leading_integer) {
        None => Ok(default),
        Some(number @ 1..) => Ok(number.cast_unsigned()),
        Some(number) => Err(Error::bad_request(format!("invalid {name}: {number}"))),
    };
    let (page, per_page) =
        (positive("page", 1)?, positive("per_page", PER_PAGE)?.min(MAX_PER_PAGE));
    let offset = (page - 1).saturating_mul(per_page).min(i64::MAX.cast_unsigned());
    let found = service.list(principal, offset, per_page as u32, view.selection()).await?;
    let pages = found.total.div_ceil(per_page).max(1);
    let meta = json!({
        "current_page": page,
        "next_page": (page < pages).then(|| page + 1),
        "prev_page": (page > 1).then(|| page - 1),
        "total_pages": pages,
        "total_count": found.total,
    });
    let submissions = view.show_all(found.submissions.iter().map(Some))?;
    let listing = vec![("submissions", submissions), ("meta", Document::Value(meta))];
    Ok(Document::Object(listing).into_response(StatusCode::OK))
}

/// Reads submissions, after waiting for them if that is asked for.
///
/// Judge0 ignores `wait` on a GET, so where waiting is switched off it is not an error here.
pub async fn fetch(
    request: &AuthenticatedRequest,
    tokens: &[Token],
    view: &View,
) -> Result<Vec<Option<Submission>>> {
    let wait = request.service.policy.features.wait && request.flag("wait")?;
    Ok(request.service.get(&request.principal, tokens, view.selection(), wait).await?)
}

fn present(view: &View, submission: Option<Submission>) -> Reply {
    let shown = view.show(&submission.ok_or_else(unknown)?);
    Ok(shown.ok_or_else(|| Error::bad_request(NOT_UTF8))?.into_response(StatusCode::OK))
}

fn token(request: &AuthenticatedRequest) -> Result<Token> {
    request.segment("token").parse().map_err(|_| unknown())
}

fn unknown() -> Error {
    Error::not_found("no submission has this token")
}
