//! A submission's progress as server-sent events: `status`, a `test` for each case, and `result`.

use std::convert::Infallible;
use std::future::ready;

use actix_web::HttpResponse;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use gavel_core::Token;
use gavel_service::{Follower, Parts, Update};

use crate::http::{AuthenticatedRequest, Document, Result};

/// The id of the last event. The id of a `test` event is the number of cases that have been told.
const END: &str = "end";

/// Streams the updates, each with the data that `show` gives it, if there is such a submission.
pub async fn follow(
    request: &AuthenticatedRequest,
    token: Token,
    parts: Parts,
    show: impl Fn(&Update) -> Document + 'static,
) -> Result<Option<HttpResponse>> {
    let last_id = request.http.headers().get("Last-Event-ID").and_then(|id| id.to_str().ok());
    if last_id == Some(END) {
        // A browser connects again whenever a stream ends, until it is given this status.
        return Ok(Some(HttpResponse::NoContent().finish()));
    }
    let next_case = last_id.and_then(|id| id.parse().ok()).unwrap_or(0);
    let mut follower =
        Follower::new(request.service.clone(), &request.principal, token, next_case, parts);
    let Some(first) = follower.poll().await? else { return Ok(None) };
    let later = stream::unfold(follower, |mut follower| async {
        follower.next().await.map(|updates| (updates, follower))
    });
    let body = stream::once(ready(first)).chain(later).flat_map(move |updates| {
        // A comment keeps proxies from closing the stream, and shows when its reader has left.
        let comment = updates.is_empty().then(|| Bytes::from(":\n\n"));
        let events = Vec::from_iter(updates.iter().map(|update| event(update, show(update))));
        stream::iter(events.into_iter().flatten().chain(comment))
    });
    let mut response = HttpResponse::Ok();
    response.content_type("text/event-stream").insert_header(("X-Accel-Buffering", "no"));
    Ok(Some(response.streaming(body.map(Ok::<_, Infallible>))))
}

/// JSON is written on one line, so no text can begin an event of its own.
fn event(update: &Update, data: Document) -> impl Iterator<Item = Bytes> + use<> {
    let head = match update {
        Update::State(_) => "event: status\ndata: ".to_owned(),
        Update::Case(index, _) => format!("event: test\nid: {}\ndata: ", index + 1),
        Update::Finished(_) => format!("event: result\nid: {END}\ndata: "),
    };
    [head.into()].into_iter().chain(data.into_chunks()).chain(["\n\n".into()])
}
