//! JSON that holds a submission's texts, written a chunk at a time.
//!
//! Escapes can make a text six times as long, and a batch may name it twenty times, so a reply
//! that was written whole could take gigabytes.

use std::collections::VecDeque;
use std::convert::Infallible;

use actix_web::http::StatusCode;
use actix_web::{HttpResponse, ResponseError};
use bytes::Bytes;
use futures_util::stream;
use gavel_core::whole_length;
use serde_json::Value;
use tokio::sync::Semaphore;

use super::base64::{self, BYTES_PER_LINE};
use super::error::Error;
use super::reply::{self, to_json};

/// This much of a text goes into one chunk, which makes whole lines of Base64.
const CHUNK: usize = 1024 * BYTES_PER_LINE;
/// Up to this much text, a reply is written at once, and so has a `Content-Length`.
const SMALL: usize = 2 * 1024 * 1024;
/// The memory that all larger replies may hold at once.
const LARGE_REPLY_MEGABYTES: usize = 512;

pub enum Document {
    Value(Value),
    /// These bytes must be UTF-8.
    Text(Bytes),
    Base64(Bytes),
    List(Vec<Document>),
    Object(Vec<(&'static str, Document)>),
}

impl Document {
    pub const NULL: Self = Self::Value(Value::Null);

    pub fn of(value: impl Into<Value>) -> Self {
        Self::Value(value.into())
    }

    pub fn into_response(self, status: StatusCode) -> HttpResponse {
        let chunks = Chunks::of(self);
        let mut response = HttpResponse::build(status);
        response.content_type(reply::JSON);
        let size: usize = chunks.0.iter().map(|piece| piece.text.len()).sum();
        if size <= SMALL {
            return response.body(Vec::from_iter(chunks).concat());
        }
        // The texts stay in memory for as long as the client takes to read them.
        static BUDGET: Semaphore = Semaphore::const_new(LARGE_REPLY_MEGABYTES);
        let Ok(share) = BUDGET.try_acquire_many((size >> 20).min(LARGE_REPLY_MEGABYTES) as u32)
        else {
            return Error::unavailable("the server is sending too many large replies")
                .error_response();
        };
        response.streaming(stream::iter(chunks.map(move |chunk| {
            let _held = &share;
            Ok::<Bytes, Infallible>(chunk.into())
        })))
    }

    pub fn into_chunks(self) -> impl Iterator<Item = Vec<u8>> {
        Chunks::of(self)
    }
}

struct Chunks(VecDeque<Piece>);

/// Finished JSON, and the inside of the string that follows it.
struct Piece {
    json: Vec<u8>,
    text: Bytes,
    in_base64: bool,
}

impl Chunks {
    fn of(document: Document) -> Self {
        let (mut chunks, mut json) = (Self(VecDeque::new()), Vec::new());
        chunks.add(document, &mut json);
        chunks.0.push_back(Piece { json, text: Bytes::new(), in_base64: false });
        chunks
    }

    /// `json` is what has been written since the last text.
    fn add(&mut self, document: Document, json: &mut Vec<u8>) {
        let in_base64 = matches!(document, Document::Base64(_));
        match document {
            Document::Value(value) => json.extend(to_json(&value)),
            Document::Text(text) | Document::Base64(text) => {
                json.push(b'"');
                self.0.push_back(Piece { json: std::mem::take(json), text, in_base64 });
                json.push(b'"');
            }
            Document::List(items) => {
                json.push(b'[');
                for (index, item) in items.into_iter().enumerate() {
                    json.extend((index > 0).then_some(b','));
                    self.add(item, json);
                }
                json.push(b']');
            }
            Document::Object(members) => {
                json.push(b'{');
                for (index, (name, member)) in members.into_iter().enumerate() {
                    json.extend((index > 0).then_some(b','));
                    json.extend(to_json(&name));
                    json.push(b':');
                    self.add(member, json);
                }
                json.push(b'}');
            }
        }
    }
}

impl Iterator for Chunks {
    type Item = Vec<u8>;

    fn next(&mut self) -> Option<Vec<u8>> {
        let Piece { json, text, in_base64 } = self.0.front_mut()?;
        let end = text.len().min(CHUNK);
        let is_cut = !*in_base64 && end < text.len();
        let part = text.split_to(if is_cut { whole_length(&text[..end]) } else { end });
        let quoted = match in_base64 {
            true => to_json(&base64::encode_lines(&part)),
            false => to_json(&String::from_utf8_lossy(&part)),
        };
        let mut chunk = std::mem::take(json);
        chunk.extend(&quoted[1..quoted.len() - 1]);
        if text.is_empty() {
            self.0.pop_front();
        }
        Some(chunk)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn large_replies_that_nobody_reads_are_bounded_and_leave_small_ones_alone() {
        let large = Bytes::from(vec![0; 100 << 20]);
        let reply = |text: &Bytes| Document::Base64(text.clone()).into_response(StatusCode::OK);
        let unread: Vec<_> = (0..6).map(|_| reply(&large)).collect();
        let statuses: Vec<_> = unread.iter().map(|reply| reply.status().as_u16()).collect();
        assert_eq!(statuses, [200, 200, 200, 200, 200, 503]);
        assert_eq!(reply(&"small".into()).status(), 200);
        drop(unread);
        assert_eq!(reply(&large).status(), 200);
    }

    #[test]
    fn chunks_are_small_and_add_up_to_the_json_written_whole() {
        for offset in 0..4 {
            let text = "a".repeat(offset) + &"😀<\n\"é".repeat(CHUNK / 4);
            let item = Document::Object(vec![
                ("plain", Document::Text(text.clone().into())),
                ("number", Document::Value(1.into())),
                ("encoded", Document::Base64(text.clone().into())),
                ("empty", Document::Base64(Bytes::new())),
            ]);
            let encoded = base64::encode_lines(text.as_bytes());
            let whole =
                json!([null, { "plain": text, "number": 1, "encoded": encoded, "empty": "" }, []]);

            let list = Document::List(vec![Document::NULL, item, Document::List(Vec::new())]);
            let chunks = Vec::from_iter(Chunks::of(list));
            assert!(chunks.iter().all(|chunk| (1..2 * CHUNK).contains(&chunk.len())));
            assert!(chunks.concat() == to_json(&whole));
        }
    }
}
