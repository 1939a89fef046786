//! The routes for several submissions at once.

use actix_web::http::StatusCode;
use gavel_core::Token;
use serde_json::json;

use super::attributes::{self, Needs};
use super::call::Call;
use super::document::Document;
use super::params::{Params, Value};
use super::refusal::Refusal;
use super::view::View;
use super::{Reply, coerce, submissions};
use crate::reply;

pub async fn create(call: Call) -> Reply {
    call.service.check_open()?;
    check_enabled(&call)?;
    let items = items(&call.params)?;
    check_size(&call, items.len())?;
    let needs = Needs::of(&items);
    let checked: Vec<_> = attributes::with_rules(&call, needs, false, move |rules| {
        items.iter().map(|item| attributes::check(item, rules)).collect()
    })
    .await?;

    let orders: Vec<_> = checked.iter().flatten().cloned().collect();
    let (status, tokens) = if orders.is_empty() {
        call.service.check_room(checked.len()).await?;
        (StatusCode::UNPROCESSABLE_ENTITY, Vec::new())
    } else {
        // Tokens are matched to the valid items, so a repeat must find the same ones valid.
        let sender = call.sender(checked.iter().map(|item| item.is_ok().into()).collect()).await?;
        (StatusCode::CREATED, call.service.clone().submit(sender, orders).await?)
    };
    let mut tokens = tokens.iter().map(Token::to_string);
    let answers = checked.iter().map(|item| match item {
        Ok(_) => json!({ "token": tokens.next() }),
        Err(complaints) => json!(complaints),
    });
    Ok(reply::json(status, &answers.collect::<Vec<_>>()))
}

/// The submissions of a batch, without the nulls among them.
fn items(params: &Params) -> Result<Vec<Params>, Refusal> {
    let wrong_shape = || Refusal::bad_request("submissions must be an array of objects");
    match params.get("submissions") {
        Value::Null | Value::Object(_) => Ok(Vec::new()),
        Value::List(items) => {
            let items = items.iter().filter(|item| **item != Value::Null).map(|item| match item {
                Value::Object(item) => Ok(item.clone()),
                _ => Err(wrong_shape()),
            });
            items.collect()
        }
        _ => Err(wrong_shape()),
    }
}

pub async fn show(call: Call) -> Reply {
    check_enabled(&call)?;
    let view = View::of(&call).await?;
    let header = call.request.headers().get("tokens").map(|tokens| tokens.as_bytes());
    let list = String::from_utf8_lossy(header.or(call.params.bytes("tokens")).unwrap_or_default());
    check_size(&call, coerce::items(&list).count())?;

    let asked: Vec<Option<Token>> = coerce::items(&list).map(|item| item.parse().ok()).collect();
    let mut tokens: Vec<_> = asked.iter().flatten().copied().collect();
    tokens.sort_unstable();
    tokens.dedup();
    let found = submissions::fetch(&call, &tokens, &view).await?;
    let in_order = asked.iter().map(|token| {
        let place = tokens.binary_search(token.as_ref()?).ok()?;
        found.get(place)?.as_ref()
    });
    let shown = submissions::show_all(&view, in_order)?;
    Ok(Document::Object(vec![("submissions", shown)]).into_response(StatusCode::OK))
}

fn check_enabled(call: &Call) -> Result<(), Refusal> {
    if !call.service.config.features.batches {
        return Err(Refusal::bad_request("batched submissions are not allowed"));
    }
    Ok(())
}

fn check_size(call: &Call, size: usize) -> Result<(), Refusal> {
    let most = call.service.config.capacity.batch;
    match size {
        0 => Err(Refusal::bad_request("there should be at least one submission in a batch")),
        size if size as u64 > most.into() => Err(Refusal::bad_request(format!(
            "number of submissions in a batch should be less than or equal to {most}"
        ))),
        _ => Ok(()),
    }
}
