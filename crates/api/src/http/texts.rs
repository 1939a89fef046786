//! Lets a reply that is a serde type hold a program's output, and still be written a chunk at a time.
//!
//! The type holds a stand-in for each large text. Its JSON is then made a [`Document`], with the
//! texts in the places of their stand-ins.

use std::borrow::Cow;

use actix_web::http::StatusCode;
use bytes::Bytes;
use gavel_core::Outcome;
use gavel_service::Loaded;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde_json::Value;

use super::document::Document;
use super::endpoint::Reply;
use super::error::Error;
use super::{base64, reply};

/// A text of up to this size needs no stand-in.
const SHORT: usize = 256;

/// A string in a reply.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Text {
    Short(String),
    /// Any object with a number under this key is taken for a stand-in, so no reply may use the key.
    StandIn {
        text_number: usize,
    },
}

impl Default for Text {
    fn default() -> Self {
        Self::Short(String::new())
    }
}

impl JsonSchema for Text {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        String::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        String::json_schema(generator)
    }
}

/// The large texts of one reply.
pub struct Texts(Vec<Option<Document>>);

impl Texts {
    /// Bytes that are not UTF-8 become U+FFFD.
    pub fn plain(&mut self, bytes: Bytes) -> Text {
        match bytes.len() {
            ..=SHORT => Text::Short(String::from_utf8_lossy(&bytes).into_owned()),
            _ => self.stand_in(Document::Text(bytes)),
        }
    }

    pub fn base64(&mut self, bytes: Bytes) -> Text {
        match bytes.len() {
            ..=SHORT => Text::Short(base64::encode(&bytes)),
            _ => self.stand_in(Document::UnwrappedBase64(bytes)),
        }
    }

    fn stand_in(&mut self, text: Document) -> Text {
        self.0.push(Some(text));
        Text::StandIn { text_number: self.0.len() - 1 }
    }

    fn put_into(&mut self, json: Value) -> Document {
        let number = json.get("text_number").and_then(Value::as_u64);
        match (number.and_then(|number| self.0.get_mut(number as usize)?.take()), json) {
            (Some(text), _) => text,
            (_, Value::Array(items)) => {
                Document::List(items.into_iter().map(|it| self.put_into(it)).collect())
            }
            (_, Value::Object(members)) => Document::Map(
                members.into_iter().map(|(key, it)| (key, self.put_into(it))).collect(),
            ),
            (_, json) => Document::Value(json),
        }
    }
}

/// Replies with the JSON that `view` makes of an outcome, which may hold megabytes.
pub fn reply_with<T: Serialize>(
    Loaded { value, memory }: Loaded<Outcome>,
    view: impl FnOnce(&Outcome, &mut Texts) -> T,
) -> Reply {
    let mut texts = Texts(Vec::new());
    let shown = view(&value, &mut texts);
    if texts.0.is_empty() {
        return Ok(reply::ok(&shown));
    }
    let json = serde_json::to_value(shown).map_err(Error::internal)?;
    Ok(texts.put_into(json).into_response(StatusCode::OK, memory))
}
