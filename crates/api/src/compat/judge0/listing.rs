//! Writes a reply of many submissions, with one group of them in memory at a time.

use std::future::ready;

use actix_web::HttpResponse;
use actix_web::http::StatusCode;
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use gavel_core::Submission;
use gavel_service::Groups;
use serde_json::Value;

use super::view::{NOT_UTF8, View};
use crate::http::{Document, Error, Reply, Result, reply};

pub enum Listing {
    /// A batch has a null for each submission that does not exist.
    Batch,
    /// A page leaves out those that were deleted meanwhile.
    Page { meta: Value },
}

impl Listing {
    pub async fn reply(self, view: View, mut groups: Groups) -> Reply {
        let first = self.checked(&view, groups.next().await?)?;
        if groups.is_at_end() {
            let mut members = vec![("submissions", Document::List(first))];
            if let Self::Page { meta } = self {
                members.push(("meta", Document::Value(meta)));
            }
            return Ok(
                Document::Object(members).into_response(StatusCode::OK, groups.into_memory())
            );
        }
        drop(first);
        // The HTTP status is sent first, so a submission that would be refused must be found now.
        while view.may_refuse() && !groups.is_at_end() {
            self.checked(&view, groups.next().await?)?;
        }
        groups.rewind();
        Ok(self.stream(view, groups))
    }

    fn checked(&self, view: &View, group: Vec<Option<Submission>>) -> Result<Vec<Document>> {
        let refusal =
            || Error::bad_request(NOT_UTF8.replace("this submission", "one or more submissions"));
        let shown = group.iter().filter_map(|found| match found {
            Some(submission) => Some(view.show(submission).ok_or_else(refusal)),
            None => self.gap().map(Ok),
        });
        shown.collect()
    }

    fn gap(&self) -> Option<Document> {
        matches!(self, Self::Batch).then_some(Document::NULL)
    }

    /// If a group cannot be read, the connection breaks, so no client takes a part for the whole.
    fn stream(self, view: View, groups: Groups) -> HttpResponse {
        let end = match &self {
            Self::Batch => b"]}".to_vec(),
            Self::Page { meta } => [br#"],"meta":"#, &reply::to_json(meta)[..], b"}"].concat(),
        };
        let groups = stream::try_unfold(groups, async |mut groups| match groups.is_at_end() {
            true => Ok(None),
            false => groups.next().await.map(|group| Some((group, groups))).map_err(Error::from),
        });
        let mut separator = "";
        let items = groups
            .map_ok(|group| stream::iter(group).map(Result::<_>::Ok))
            .try_flatten()
            // One that has finished since the check may not be UTF-8, and it is too late to refuse.
            .map_ok(move |found| {
                found.map_or_else(|| self.gap(), |it| Some(view.show_or_excuse(&it)))
            })
            .try_filter_map(|shown| ready(Ok(shown)))
            .map_ok(move |shown| {
                let before = Bytes::from(std::mem::replace(&mut separator, ","));
                let chunks = [before].into_iter().chain(shown.into_chunks());
                stream::iter(chunks.filter(|chunk| !chunk.is_empty())).map(Result::<_>::Ok)
            })
            .try_flatten();
        let only = |bytes: Bytes| stream::once(ready(Ok(bytes)));
        let body = only(r#"{"submissions":["#.into()).chain(items).chain(only(end.into()));
        HttpResponse::Ok().content_type(reply::JSON).streaming(body)
    }
}
