//! A submission's progress as server-sent events: `status`, a `test` for each case, and `result`.

use std::convert::Infallible;
use std::future::ready;

use actix_web::HttpResponse;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use serde_json::json;

use super::Reply;
use super::call::Call;
use super::document::Document;
use super::submissions::{self, NOT_UTF8};
use super::view::{self, NotUtf8, View};
use crate::follow::{Follower, News};

/// The id of the last event. A `test` event's is the number of cases that have been told.
const END: &str = "end";

pub async fn stream(call: Call) -> Reply {
    let (view, token) = (View::for_anyone(&call).await?, submissions::token(&call)?);
    let last_id = call.request.headers().get("Last-Event-ID").and_then(|id| id.to_str().ok());
    if last_id == Some(END) {
        // A browser connects again whenever a stream ends, until it is given this.
        return Ok(HttpResponse::NoContent().finish());
    }
    let next_case = last_id.and_then(|id| id.parse().ok()).unwrap_or(0);
    let mut follower = Follower::new(call.service.clone(), token, next_case, view.parts());
    let first = follower.look().await?.ok_or_else(|| submissions::unknown(&call))?;
    let later = stream::unfold(follower, |mut follower| async {
        follower.next().await.map(|news| (news, follower))
    });
    let body = stream::once(ready(first)).chain(later).flat_map(move |news| {
        // A comment keeps proxies from closing the stream, and shows when its reader has left.
        let comment = news.is_empty().then(|| b":\n\n".to_vec());
        let events: Vec<_> = news.into_iter().map(|news| event(&view, news)).collect();
        stream::iter(events.into_iter().flatten().chain(comment))
    });
    Ok(HttpResponse::Ok()
        .content_type("text/event-stream")
        .insert_header(("X-Accel-Buffering", "no"))
        .streaming(body.map(|chunk| Ok::<Bytes, Infallible>(chunk.into()))))
}

/// JSON is written on one line, so no text can begin an event of its own.
fn event(view: &View, news: News) -> impl Iterator<Item = Vec<u8>> + use<> {
    let (head, data) = match news {
        News::Status(status) => ("event: status".to_owned(), Document::Value(view::status(status))),
        News::Case(index, case) => {
            let mut members = vec![("index", Document::Value(index.into()))];
            members.extend(view.case(&case));
            (format!("event: test\nid: {}", index + 1), Document::Object(members))
        }
        News::Result(submission) => {
            let shown = view.show(&submission).unwrap_or_else(|NotUtf8| {
                Document::Value(json!({ "error": NOT_UTF8, "token": submission.token.to_string() }))
            });
            (format!("event: result\nid: {END}"), shown)
        }
    };
    let head = format!("{head}\ndata: ").into_bytes();
    [head].into_iter().chain(data.into_chunks()).chain([b"\n\n".to_vec()])
}
