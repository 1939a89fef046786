//! The pages' scripts and styles, built into the binary as they are written.

use std::sync::LazyLock;

use actix_web::http::header::{ETag, EntityTag, IfNoneMatch};
use actix_web::{HttpMessage, HttpRequest, HttpResponse};
use sha2::{Digest, Sha256};

use crate::http::{Error, Reply, base64};

macro_rules! assets {
    ($($folder:literal: $($name:literal)*;)*) => {
        &[$($((concat!($folder, "/", $name), include_str!(concat!("assets/", $folder, "/", $name))),)*)*]
    };
}

const ASSETS: &[(&str, &str)] = assets! {
    "docs": "exchange.js" "form.js" "main.js" "markdown.js" "openapi.js" "operation.js"
        "schema.js" "style.css";
    "playground": "advice.js" "card.js" "cases.js" "diff.js" "drafts.js" "editor.css" "editor.js"
        "graph.js" "highlight.js" "images.js" "indent.js" "judging.js" "link.js" "main.js"
        "opening.js" "origin.js" "problem.js" "recall.js" "request.js" "results.js" "run.js"
        "screen.js" "session.js" "sharing.js" "style.css" "submission.js" "tabs.js" "terminal.js"
        "workspace.js";
    "shared": "api.js" "base.css" "base64.js" "copy.js" "curl.js" "dom.js" "format.js" "icon.svg"
        "keys.js" "shell.js" "socket.js" "storage.js" "widgets.css";
    "status": "activity.js" "main.js" "parts.js" "recent.js" "style.css" "tenants.js";
};

/// All assets have one tag, since they change only with the binary.
static TAG: LazyLock<EntityTag> = LazyLock::new(|| {
    let digest = ASSETS.iter().fold(Sha256::new(), |digest, (_, text)| digest.chain_update(text));
    EntityTag::new_strong(base64::encode(&digest.finalize()[..12]))
});

pub async fn serve(request: HttpRequest) -> Reply {
    let wanted = request.match_info().query("asset");
    let (path, text) = (ASSETS.iter().find(|(path, _)| *path == wanted))
        .ok_or_else(|| Error::not_found("the pages have no such file"))?;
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
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/src/ops/pages/assets/");
        let files = glob::glob(&format!("{}*/*", glob::Pattern::escape(folder))).unwrap();
        let found = files.map(|file| file.unwrap().display().to_string().replace(folder, ""));
        assert_eq!(Vec::from_iter(found), Vec::from_iter(ASSETS.iter().map(|(path, _)| *path)));
    }
}
