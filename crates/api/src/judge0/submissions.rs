//! The routes for one submission, and the list of all.

use actix_web::ResponseError;
use actix_web::http::StatusCode;
use gavel_core::{Submission, Token};
use serde_json::json;

use super::attributes::{self, Needs};
use super::call::Call;
use super::document::Document;
use super::refusal::Refusal;
use super::view::{self, NotUtf8, View};
use super::{Reply, coerce};
use crate::reply;
use crate::submit::Order;

pub const PER_PAGE: u64 = 20;
pub const MAX_PER_PAGE: u64 = 1000;
pub const NOT_UTF8: &str = "some attributes for this submission cannot be converted to UTF-8, \
                        use base64_encoded=true query parameter";

pub async fn create(call: Call) -> Reply {
    let service = call.service.clone();
    service.check_open()?;
    let wait = call.flag("wait")?;
    if wait && !service.config.features.wait {
        return Err(Refusal::bad_request("wait not allowed"));
    }
    let (view, order) = match check(&call, wait).await {
        Ok(checked) => checked,
        Err(refusal) if refusal.status_code().is_server_error() => return Err(refusal),
        Err(refusal) => {
            // In Judge0 a full queue comes before these errors.
            service.check_room(1).await?;
            return Err(refusal);
        }
    };

    let sender = call.sender(Vec::new()).await?;
    if !wait {
        let tokens = service.submit(sender, vec![order]).await?;
        let token = tokens.first().map(Token::to_string);
        return Ok(reply::json(StatusCode::CREATED, &json!({ "token": token })));
    }
    let submission = service.run(sender, order, view.parts()).await?;
    Ok(match view.show(&submission) {
        Ok(shown) => shown.into_response(StatusCode::CREATED),
        Err(NotUtf8) => {
            let body = json!({ "error": NOT_UTF8, "token": submission.token.to_string() });
            reply::json(StatusCode::CREATED, &body)
        }
    })
}

async fn check(call: &Call, wait: bool) -> Result<(View, Order), Refusal> {
    let (view, params) = (View::of(call).await?, call.params.clone());
    let needs = Needs::of([&*params]);
    let order =
        attributes::with_rules(call, needs, wait, move |rules| attributes::check(&params, rules));
    Ok((view, order.await?.map_err(Refusal::Invalid)?))
}

pub async fn show(call: Call) -> Reply {
    let view = View::of(&call).await?;
    let found = fetch(&call, &[token(&call)?], &view).await?.pop().flatten();
    present(&view, &found.ok_or_else(|| unknown(&call))?)
}

pub async fn cancel(call: Call) -> Reply {
    let view = View::of(&call).await?;
    let token = token(&call)?;
    call.service.clone().cancel(token).await?;
    let found = call.service.store.get(token, view.parts()).await?;
    present(&view, &found.ok_or_else(|| unknown(&call))?)
}

pub async fn delete(call: Call) -> Reply {
    call.authorize()?;
    let service = &call.service;
    service.check_open()?;
    let view = View::of(&call).await?.in_base64();
    if !service.config.features.delete {
        return Err(Refusal::bad_request("delete not allowed"));
    }
    let token = token(&call)?;
    let submission = service.store.get(token, view.parts()).await?.ok_or_else(|| unknown(&call))?;
    let status = submission.status();
    if !status.is_final() {
        return Err(Refusal::bad_request(format!(
            "submission cannot be deleted because its status is {} ({})",
            status.id(),
            view::description(status)
        )));
    }
    if !service.store.delete(token).await? {
        return Err(unknown(&call));
    }
    tracing::info!(%token, "deleted");
    present(&view, &submission)
}

pub async fn list(call: Call) -> Reply {
    call.authorize()?;
    let view = View::of(&call).await?;
    let page = positive(&call, "page", 1)?;
    let per_page = positive(&call, "per_page", PER_PAGE)?.min(MAX_PER_PAGE);
    let offset = (page - 1).saturating_mul(per_page).min(i64::MAX.cast_unsigned());
    let mut found = call.service.store.list(offset, per_page as u32, view.parts()).await?;
    call.service.clone().keep_only_durable(&mut found.submissions).await;
    let pages = found.total.div_ceil(per_page).max(1);
    let meta = json!({
        "current_page": page,
        "next_page": (page < pages).then(|| page + 1),
        "prev_page": (page > 1).then(|| page - 1),
        "total_pages": pages,
        "total_count": found.total,
    });
    let submissions = show_all(&view, found.submissions.iter().map(Some))?;
    let listing = vec![("submissions", submissions), ("meta", Document::Value(meta))];
    Ok(Document::Object(listing).into_response(StatusCode::OK))
}

/// Reads submissions, after waiting for them if that is asked for.
///
/// Judge0 ignores `wait` on a GET, so where waiting is switched off it is no error here.
pub async fn fetch(
    call: &Call,
    tokens: &[Token],
    view: &View,
) -> Result<Vec<Option<Submission>>, Refusal> {
    if call.service.config.features.wait && call.flag("wait")? {
        Ok(call.service.wait_for(tokens, view.parts()).await?)
    } else {
        Ok(call.service.store.get_many(tokens, view.parts()).await?)
    }
}

pub fn show_all<'a>(
    view: &View,
    submissions: impl Iterator<Item = Option<&'a Submission>>,
) -> Result<Document, Refusal> {
    let shown = submissions.map(|found| found.map_or(Ok(Document::NULL), |it| view.show(it)));
    shown.collect::<Result<_, _>>().map(Document::List).map_err(|NotUtf8| {
        Refusal::bad_request(NOT_UTF8.replace("this submission", "one or more submissions"))
    })
}

fn present(view: &View, submission: &Submission) -> Reply {
    let shown = view.show(submission).map_err(|NotUtf8| Refusal::bad_request(NOT_UTF8))?;
    Ok(shown.into_response(StatusCode::OK))
}

pub fn token(call: &Call) -> Result<Token, Refusal> {
    call.segment("token").parse().map_err(|_| unknown(call))
}

pub fn unknown(call: &Call) -> Refusal {
    Refusal::not_found(&call.request, "no submission has this token")
}

fn positive(call: &Call, name: &str, default: u64) -> Result<u64, Refusal> {
    let Some(sent) = call.params.bytes(name) else { return Ok(default) };
    match coerce::leading_integer(sent) {
        number @ 1.. => Ok(number.cast_unsigned()),
        number => Err(Refusal::bad_request(format!("invalid {name}: {number}"))),
    }
}
