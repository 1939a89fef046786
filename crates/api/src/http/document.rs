//! JSON that holds a submission's texts, written a chunk at a time.
//!
//! Escapes can make a text six times as long, and a batch may name it twenty times, so a reply
//! that was written whole could take gigabytes.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::convert::Infallible;

use actix_web::HttpResponse;
use actix_web::http::StatusCode;
use bytes::Bytes;
use futures_util::stream;
use gavel_service::Reservation;
use serde_json::Value;

use super::base64::{self, BYTES_PER_LINE};
use super::reply::{self, to_json};

/// This much of a text goes into one chunk, which makes whole lines of Base64.
const CHUNK: usize = 1024 * BYTES_PER_LINE;
/// Shorter pieces are joined until they make a chunk of this size.
const LEAST_CHUNK: usize = 16 * 1024;
/// Escapes make a text up to this many times as long.
const ESCAPED: usize = 6;
/// A reply of up to this much is written at once, and so has a `Content-Length`, if there is room.
const SMALL: usize = 2 * 1024 * 1024;

pub enum Document {
    Value(Value),
    /// Bytes that are not UTF-8 are written as U+FFFD.
    Text(Bytes),
    /// Base64 in lines, as Judge0 writes it.
    Base64(Bytes),
    UnwrappedBase64(Bytes),
    List(Vec<Document>),
    Object(Vec<(&'static str, Document)>),
    /// An object whose keys are not known beforehand.
    Map(Vec<(String, Document)>),
}

impl Document {
    pub const NULL: Self = Self::Value(Value::Null);

    pub fn of(value: impl Into<Value>) -> Self {
        Self::Value(value.into())
    }

    /// `memory` covers the texts, and is held until the client has taken the last of them.
    pub fn into_response(self, status: StatusCode, mut memory: Reservation) -> HttpResponse {
        let mut chunks = Chunks::of(self);
        let mut response = HttpResponse::build(status);
        response.content_type(reply::JSON);
        let texts: usize = chunks.0.iter().map(|piece| piece.text.len()).sum();
        let size = texts + chunks.0.iter().map(|piece| piece.json.len()).sum::<usize>();
        if texts <= CHUNK || texts <= SMALL && memory.try_keep(size + ESCAPED * texts).is_ok() {
            let mut json = Vec::with_capacity(size);
            while chunks.write_next(&mut json) {}
            return response.body(reserved(json, memory));
        }
        memory.correct_to(size + ESCAPED * CHUNK);
        response.streaming(stream::iter(chunks.map(move |chunk| {
            let _held = &memory;
            Ok::<_, Infallible>(chunk)
        })))
    }

    pub fn into_chunks(self) -> impl Iterator<Item = Bytes> {
        Chunks::of(self)
    }
}

/// Makes a body that holds its own size of `memory` until the client has taken it.
pub fn reserved(json: Vec<u8>, mut memory: Reservation) -> Bytes {
    memory.correct_to(json.len());
    Bytes::from_owner(Reserved { json, _memory: memory })
}

struct Reserved {
    json: Vec<u8>,
    _memory: Reservation,
}

impl AsRef<[u8]> for Reserved {
    fn as_ref(&self) -> &[u8] {
        &self.json
    }
}

struct Chunks(VecDeque<Piece>);

/// Finished JSON, and the inside of the string that follows it.
struct Piece {
    json: Vec<u8>,
    text: Bytes,
    encoding: Encoding,
}

#[derive(Clone, Copy, PartialEq)]
enum Encoding {
    Text,
    Base64,
    UnwrappedBase64,
}

impl Chunks {
    fn of(document: Document) -> Self {
        let (mut chunks, mut json) = (Self(VecDeque::new()), Vec::new());
        chunks.add(document, &mut json);
        chunks.0.push_back(Piece { json, text: Bytes::new(), encoding: Encoding::Text });
        chunks
    }

    /// `json` is what has been written since the last text.
    fn add(&mut self, document: Document, json: &mut Vec<u8>) {
        match document {
            Document::Value(value) => json.extend(to_json(&value)),
            Document::Text(text) => self.add_text(text, Encoding::Text, json),
            Document::Base64(text) => self.add_text(text, Encoding::Base64, json),
            Document::UnwrappedBase64(text) => self.add_text(text, Encoding::UnwrappedBase64, json),
            Document::List(items) => {
                json.push(b'[');
                for (index, item) in items.into_iter().enumerate() {
                    json.extend((index > 0).then_some(b','));
                    self.add(item, json);
                }
                json.push(b']');
            }
            Document::Object(members) => self.add_members(members, json),
            Document::Map(members) => self.add_members(members, json),
        }
    }

    fn add_text(&mut self, text: Bytes, encoding: Encoding, json: &mut Vec<u8>) {
        json.push(b'"');
        self.0.push_back(Piece { json: std::mem::take(json), text, encoding });
        json.push(b'"');
    }

    fn add_members(&mut self, members: Vec<(impl AsRef<str>, Document)>, json: &mut Vec<u8>) {
        json.push(b'{');
        for (index, (name, member)) in members.into_iter().enumerate() {
            json.extend((index > 0).then_some(b','));
            json.extend(to_json(&name.as_ref()));
            json.push(b':');
            self.add(member, json);
        }
        json.push(b'}');
    }

    /// Writes on until the end of a text or of a chunk of it. Says whether anything was left.
    fn write_next(&mut self, written: &mut Vec<u8>) -> bool {
        let Some(Piece { json, text, encoding }) = self.0.front_mut() else { return false };
        let end = text.len().min(CHUNK);
        let part = text.split_to(if *encoding == Encoding::Text { cut(text, end) } else { end });
        let quoted = to_json(&match encoding {
            Encoding::Text => String::from_utf8_lossy(&part),
            Encoding::Base64 => Cow::Owned(base64::encode_lines(&part)),
            Encoding::UnwrappedBase64 => Cow::Owned(base64::encode(&part)),
        });
        written.extend_from_slice(&std::mem::take(json));
        written.extend_from_slice(&quoted[1..quoted.len() - 1]);
        if text.is_empty() {
            self.0.pop_front();
        }
        true
    }
}

/// The last place up to `end` that is not inside a character, which has at most four bytes.
/// Unlike `whole_length`, this also works after bytes that are not UTF-8.
fn cut(text: &[u8], end: usize) -> usize {
    let is_between = |place: &usize| text.get(*place).is_none_or(|byte| byte >> 6 != 0b10);
    (end.saturating_sub(3)..=end).rev().find(is_between).unwrap_or(end)
}

impl Iterator for Chunks {
    type Item = Bytes;

    fn next(&mut self) -> Option<Bytes> {
        let mut chunk = Vec::new();
        while chunk.len() < LEAST_CHUNK && self.write_next(&mut chunk) {}
        // actix-web would copy a chunk that has spare capacity.
        (!chunk.is_empty()).then(|| chunk.into_boxed_slice().into())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_reply_holds_its_memory_until_it_is_dropped() {
        let budget = gavel_service::MemoryBudget::new(576 << 20);
        for (text, held) in [(100, 602), (1 << 20, (6 << 20) + 2), (8 << 20, (8 << 20) + 276_482)] {
            let document = Document::Text(vec![0; text].into());
            let reply = document.into_response(StatusCode::OK, budget.reservation());
            assert_eq!(budget.used(), held);
            drop(reply);
            assert_eq!(budget.used(), 0);
        }
    }

    #[test]
    fn broken_characters_are_replaced_as_in_the_whole_text() {
        for offset in 0..8 {
            let pattern = b"\xf0\x9f\x98\x80\x80\x80\x80\xe6\x97".repeat(CHUNK / 4);
            let text = [&b"a".repeat(offset), &pattern[..]].concat();
            let chunks = Vec::from_iter(Document::Text(text.clone().into()).into_chunks());
            assert!(chunks.concat() == to_json(&String::from_utf8_lossy(&text)));
        }
    }

    #[test]
    fn chunks_are_small_and_add_up_to_the_json_written_whole() {
        for offset in 0..4 {
            let text = "a".repeat(offset) + &"😀<\n\"é".repeat(CHUNK / 4);
            let item = Document::Object(vec![
                ("plain", Document::Text(text.clone().into())),
                ("number", Document::Value(1.into())),
                ("encoded", Document::Base64(text.clone().into())),
                ("unwrapped", Document::UnwrappedBase64(text.clone().into())),
                ("empty", Document::Base64(Bytes::new())),
            ]);
            let encoded = base64::encode_lines(text.as_bytes());
            let whole = json!([null, {
                "plain": text, "number": 1, "encoded": encoded,
                "unwrapped": encoded.replace('\n', ""), "empty": "",
            }, []]);

            let list = Document::List(vec![Document::NULL, item, Document::List(Vec::new())]);
            let chunks = Vec::from_iter(Chunks::of(list));
            assert!(chunks.iter().all(|chunk| (1..2 * CHUNK).contains(&chunk.len())));
            assert!(chunks.concat() == to_json(&whole));
        }
    }
}
