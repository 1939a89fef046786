//! Writes replies. Their JSON stays inert when it is pasted into a page.

use std::io::{self, Write};

use actix_web::HttpResponse;
use actix_web::http::StatusCode;
use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

pub const JSON: &str = "application/json; charset=utf-8";

pub fn json(status: StatusCode, body: &impl Serialize) -> HttpResponse {
    HttpResponse::build(status).content_type(JSON).body(to_json(body))
}

pub fn ok(body: &impl Serialize) -> HttpResponse {
    json(StatusCode::OK, body)
}

pub fn text(content_type: &str, text: impl Into<String>) -> HttpResponse {
    HttpResponse::Ok().content_type(content_type).body(text.into())
}

pub fn to_json(body: &impl Serialize) -> Vec<u8> {
    let mut json = Vec::with_capacity(256);
    // Writing to memory fails only for a map whose keys are not strings.
    if let Err(error) = body.serialize(&mut Serializer::with_formatter(&mut json, HtmlSafe)) {
        tracing::error!(%error, "a reply cannot be written as JSON");
    }
    json
}

struct HtmlSafe;

impl Formatter for HtmlSafe {
    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        writer: &mut W,
        fragment: &str,
    ) -> io::Result<()> {
        let is_markup = |byte: &u8| matches!(byte, b'<' | b'>' | b'&');
        for piece in fragment.as_bytes().split_inclusive(is_markup) {
            match piece.split_last() {
                Some((last, plain)) if is_markup(last) => {
                    writer.write_all(plain)?;
                    write!(writer, "\\u{last:04x}")?;
                }
                _ => writer.write_all(piece)?,
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_is_escaped_and_other_text_is_not() {
        assert_eq!(to_json(&"<é>&\n."), r#""\u003cé\u003e\u0026\n.""#.as_bytes());
    }
}
