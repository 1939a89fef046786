//! The routes for one submission, and the list.

use actix_web::http::StatusCode;
use gavel_core::{Submission, Token};
use gavel_service::{Draft, Feature, Loaded, Update};
use serde_json::json;

use super::listing::Listing;
use super::status::{Status, status_and_exit};
use super::view::{NOT_UTF8, View};
use super::{attributes, export, idempotency};
use crate::http::{AuthenticatedRequest, Document, Error, Reply, Result, csv, reply};
use crate::native::paging::Page;
use crate::native::{events, filter};

pub async fn create(request: AuthenticatedRequest) -> Reply {
    let AuthenticatedRequest { service, .. } = &request;
    service.policy.check_open()?;
    let wait = request.flag("wait")?;
    if wait {
        service.policy.require(Feature::Wait)?;
    }
    let checked = Box::pin(check(&request, wait)).await;
    if checked.as_ref().is_err_and(|error| !error.status.is_server_error()) {
        // In Judge0 a full queue comes before these errors.
        service.check_room(1).await?;
    }
    let (view, draft) = checked?;

    let idempotency = idempotency::read(&request, Vec::new()).await?;
    let (service, principal, memory) = request.into_parts();
    if !wait {
        let token =
            Box::pin(service.submit(&principal, vec![draft], memory, idempotency)).await?.pop();
        return Ok(reply::json(
            StatusCode::CREATED,
            &json!({ "token": token.map(|it| it.to_string()) }),
        ));
    }
    let waiting = service.submit_and_wait(&principal, draft, memory, idempotency, view.selection());
    let Loaded { value, memory } = waiting.await?;
    Ok(view.show_or_excuse(&value).into_response(StatusCode::CREATED, memory))
}

async fn check(request: &AuthenticatedRequest, wait: bool) -> Result<(View, Draft)> {
    let view = View::of(request).await?;
    let checked = attributes::check_all(request, vec![request.params.clone()], wait).await?.pop();
    Ok((view, checked.ok_or_else(|| Error::internal("a submission was not checked"))??))
}

pub async fn show(request: AuthenticatedRequest) -> Reply {
    let view = View::of(&request).await?;
    let (token, wait) = (token(&request)?, waits(&request)?);
    let (service, principal, body) = request.into_parts();
    drop(body);
    present(&view, service.get(&principal, token, view.selection(), wait).await?)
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
    request.service.cancel(&request.principal, token).await?;
    present(&view, request.service.get(&request.principal, token, view.selection(), false).await?)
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
    let filter = filter::read(&request).await?;
    if csv::is_wanted(&request)? {
        return export::reply(&request, view, &filter).await;
    }
    let page = Page::read(params)?;
    let range = (page.offset(), page.limit());
    let (groups, total) = service.list(principal, &filter, range, view.selection()).await?;
    Listing::Page { meta: page.meta(total) }.reply(view, groups).await
}

/// Judge0 ignores `wait` on a GET, so where waiting is switched off it is not an error here.
pub fn waits(request: &AuthenticatedRequest) -> Result<bool> {
    Ok(request.service.policy.features.wait && request.flag("wait")?)
}

fn present(view: &View, found: Option<Loaded<Submission>>) -> Reply {
    let Loaded { value, memory } = found.ok_or_else(unknown)?;
    let shown = view.show(&value).ok_or_else(|| Error::bad_request(NOT_UTF8))?;
    Ok(shown.into_response(StatusCode::OK, memory))
}

fn token(request: &AuthenticatedRequest) -> Result<Token> {
    request.segment("token").parse().map_err(|_| unknown())
}

fn unknown() -> Error {
    Error::not_found("no submission has this token")
}
