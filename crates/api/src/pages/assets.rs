//! The pages' scripts and styles, built into the binary as they are written.

use std::sync::LazyLock;

use actix_web::http::StatusCode;
use actix_web::http::header::{ETag, EntityTag, IfNoneMatch};
use actix_web::{HttpMessage, HttpRequest, HttpResponse, web};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use sha2::{Digest, Sha256};

use crate::error::{Error, Result};

macro_rules! assets {
    ($($path:literal,)*) => { &[$(($path, include_str!(concat!("assets/", $path)))),*] };
}

const ASSETS: &[(&str, &str)] = assets![
    "docs/exchange.js",
    "docs/form.js",
    "docs/main.js",
    "docs/markdown.js",
    "docs/openapi.js",
    "docs/operation.js",
    "docs/schema.js",
    "docs/style.css",
    "playground/advice.js",
    "playground/cases.js",
    "playground/diff.js",
    "playground/editor.css",
    "playground/editor.js",
    "playground/graph.js",
    "playground/highlight.js",
    "playground/indent.js",
    "playground/judging.js",
    "playground/link.js",
    "playground/main.js",
    "playground/results.js",
    "playground/run.js",
    "playground/session.js",
    "playground/style.css",
    "playground/submission.js",
    "playground/tabs.js",
    "playground/terminal.js",
    "playground/workspace.js",
    "shared/api.js",
    "shared/base.css",
    "shared/base64.js",
    "shared/copy.js",
    "shared/curl.js",
    "shared/dom.js",
    "shared/format.js",
    "shared/icon.svg",
    "shared/shell.js",
    "shared/socket.js",
    "shared/storage.js",
    "shared/tokens.js",
    "shared/widgets.css",
    "status/activity.js",
    "status/main.js",
    "status/parts.js",
    "status/recent.js",
    "status/style.css",
];

/// One for all, since they change only with the binary.
static TAG: LazyLock<EntityTag> = LazyLock::new(|| {
    let digest = ASSETS.iter().fold(Sha256::new(), |digest, (_, text)| digest.chain_update(text));
    EntityTag::new_strong(URL_SAFE_NO_PAD.encode(&digest.finalize()[..12]))
});

pub async fn serve(request: HttpRequest, wanted: web::Path<String>) -> Result<HttpResponse> {
    let (path, text) = (ASSETS.iter().find(|(path, _)| *path == *wanted))
        .ok_or_else(|| Error::new(StatusCode::NOT_FOUND, "the pages have no such file"))?;
    if let Some(IfNoneMatch::Items(known)) = request.get_header()
        && known.iter().any(|tag| tag.weak_eq(&TAG))
    {
        return Ok(HttpResponse::NotModified().insert_header(ETag(TAG.clone())).finish());
    }
    let content_type = match path.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    Ok(HttpResponse::Ok().content_type(content_type).insert_header(ETag(TAG.clone())).body(*text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_file_of_the_folder_is_built_in() {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/src/pages/assets/");
        let files = glob::glob(&format!("{}*/*", glob::Pattern::escape(folder))).unwrap();
        let found = files.map(|file| file.unwrap().display().to_string().replace(folder, ""));
        assert_eq!(Vec::from_iter(found), Vec::from_iter(ASSETS.iter().map(|(path, _)| *path)));
    }
}
