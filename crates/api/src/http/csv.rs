//! Replies in CSV that a spreadsheet opens as it is meant.

use actix_web::HttpResponse;
use actix_web::http::header::CONTENT_DISPOSITION;
use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use serde_json::Value;

use super::auth::AuthenticatedRequest;
use super::error::{Error, Result};
use super::params::{self, coerce};

/// Without this mark, Excel reads the file in the system's own encoding.
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Whether the parameter `format` asks for CSV rather than JSON.
pub fn is_wanted(request: &AuthenticatedRequest) -> Result<bool> {
    let sent = request.params.get("format");
    match coerce::word(sent).map(<[u8]>::to_ascii_lowercase).as_deref() {
        Some(b"csv") => Ok(true),
        Some(b"json") => Ok(false),
        _ if *sent == params::Value::Null => Ok(false),
        _ => Err(Error::invalid("format", "must be json or csv")),
    }
}

/// Streams the header and then the `rows`, as a download called `name`, which must need no escapes.
///
/// If some rows fail, the connection breaks, so no client takes a part for the whole.
pub fn reply(
    name: &str,
    header: impl IntoIterator<Item = impl Into<Value>>,
    rows: impl Stream<Item = Result<Bytes>> + 'static,
) -> HttpResponse {
    let header = lines([header.into_iter().map(Into::into).collect()]);
    let start = stream::iter([Ok([BYTE_ORDER_MARK, &header].concat().into())]);
    let is_empty = |chunk: &Result<Bytes>| chunk.as_ref().is_ok_and(Bytes::is_empty);
    HttpResponse::Ok()
        .content_type("text/csv; charset=utf-8")
        .insert_header((CONTENT_DISPOSITION, format!("attachment; filename=\"{name}.csv\"")))
        .streaming(start.chain(rows.filter(move |chunk| std::future::ready(!is_empty(chunk)))))
}

/// Writes rows as RFC 4180 has them. Null is an empty cell, and an array or an object is its JSON.
pub fn lines(rows: impl IntoIterator<Item = Vec<Value>>) -> Bytes {
    let quoted = |text: String| match text.contains([',', ';', '\t', '"', '\r', '\n']) {
        true => format!("\"{}\"", text.replace('"', "\"\"")),
        false => text,
    };
    let line =
        |row: Vec<Value>| Vec::from_iter(row.into_iter().map(cell).map(quoted)).join(",") + "\r\n";
    String::from_iter(rows.into_iter().map(line)).into()
}

fn cell(value: Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::Bool(_) | Value::Number(_) => value.to_string(),
        Value::String(text) if text.starts_with(['\t', '\r', '\n']) => {
            without_formulas(&format!("'{text}"))
        }
        Value::String(text) => without_formulas(&text),
        Value::Array(_) | Value::Object(_) => without_formulas(&value.to_string()),
    }
}

/// A spreadsheet would run a cell that begins like a formula, so an apostrophe is put before it.
///
/// One that splits on semicolons, as is usual in Europe, or on tabs does not see our quotes. For it
/// a cell may begin after any of those, or after a line break.
fn without_formulas(text: &str) -> String {
    let guard = |part: &str| {
        let start = part.trim_start_matches(|it: char| it.is_whitespace() || it == '"');
        let is_formula = start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
        [if is_formula { "'" } else { "" }, part].concat()
    };
    text.split_inclusive([';', '\t', '\r', '\n']).map(guard).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::testing::seeded;

    #[test]
    fn formulas_stay_text_and_numbers_stay_numbers() {
        let row = json!(["=1+1", " @A1", "-2", -2, null, "a,\"b\"\nc", "a=b", { "a": 1 }]);
        assert_eq!(
            lines([row.as_array().unwrap().clone()]),
            "'=1+1,' @A1,'-2,-2,,\"a,\"\"b\"\"\nc\",a=b,\"{\"\"a\"\":1}\"\r\n"
        );
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn any_text_is_one_cell_that_is_no_formula(
            text in prop::collection::vec(prop::sample::select(&b"=+-@,;\"' \t\r\na1"[..]), 0..8)
        ) {
            let text = String::from_utf8(text).unwrap();
            let written = lines([vec![text.clone().into()]]);
            let written = str::from_utf8(&written).unwrap().strip_suffix("\r\n").unwrap();
            let read = match written.strip_prefix('"') {
                Some(inside) => inside.strip_suffix('"').unwrap().replace("\"\"", "\""),
                None => written.split([',', ';', '"', '\r', '\n']).next().unwrap().to_owned(),
            };
            prop_assert_eq!(read.replace('\'', ""), text.replace('\'', ""));
            for cell in written.split([';', '\t', '\r', '\n']) {
                prop_assert!(!cell.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']));
            }
        }
    }
}
