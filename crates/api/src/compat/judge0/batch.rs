//! The routes for several submissions at once.

use std::sync::Arc;

use actix_web::http::StatusCode;
use gavel_core::Token;
use gavel_service::Feature;
use serde_json::json;

use super::listing::Listing;
use super::view::View;
use super::{attributes, idempotency, submissions};
use crate::http::params::{Params, Value, coerce};
use crate::http::{AuthenticatedRequest, Error, Reply, reply};

pub async fn create(request: AuthenticatedRequest) -> Reply {
    let AuthenticatedRequest { service, params, .. } = &request;
    service.policy.check_open()?;
    service.policy.require(Feature::Batches)?;
    let items = items(params)
        .ok_or_else(|| Error::bad_request("submissions must be an array of objects"))?;
    service.policy.check_batch_size(items.len())?;
    let checked = attributes::check_all(&request, items, false).await?;

    let drafts: Vec<_> = checked.iter().flatten().cloned().collect();
    let (status, tokens) = if drafts.is_empty() {
        service.check_room(checked.len()).await?;
        (StatusCode::UNPROCESSABLE_ENTITY, Vec::new())
    } else {
        // Tokens are matched to the valid items, so a repeat must find the same ones valid.
        let validity = checked.iter().map(|item| item.is_ok().into()).collect();
        let idempotency = idempotency::read(&request, validity).await?;
        let (service, principal, memory) = request.into_parts();
        (StatusCode::CREATED, service.submit(&principal, drafts, memory, idempotency).await?)
    };
    let mut tokens = tokens.iter().map(Token::to_string);
    let replies = checked.iter().map(|item| match item {
        Ok(_) => json!({ "token": tokens.next() }),
        Err(complaints) => json!(complaints),
    });
    Ok(reply::json(status, &Vec::from_iter(replies)))
}

/// The submissions of a batch without the nulls among them, or `None` if they have the wrong shape.
fn items(params: &Params) -> Option<Vec<Arc<Params>>> {
    let object =
        |item: &Value| if let Value::Object(it) = item { Some(it.clone().into()) } else { None };
    match params.get("submissions") {
        Value::Null | Value::Object(_) => Some(Vec::new()),
        Value::List(items) => items.iter().filter(|it| **it != Value::Null).map(object).collect(),
        _ => None,
    }
}

pub async fn show(request: AuthenticatedRequest) -> Reply {
    request.service.policy.require(Feature::Batches)?;
    let view = View::of(&request).await?;
    let header = request.http.headers().get("tokens").map(|tokens| tokens.as_bytes());
    let list =
        String::from_utf8_lossy(header.or(request.params.bytes("tokens")).unwrap_or_default());
    request.service.policy.check_batch_size(coerce::items(&list).count())?;

    // A text that is no token is looked up as a token that nothing has.
    let tokens = coerce::items(&list).map(|it| it.parse().unwrap_or_else(|_| Token::random()));
    let (tokens, wait) = (tokens.collect(), submissions::waits(&request)?);
    drop(list);
    let (service, principal, body) = request.into_parts();
    drop(body);
    let groups = service.get_many(&principal, tokens, view.selection(), wait).await?;
    Listing::Batch.reply(view, groups).await
}
