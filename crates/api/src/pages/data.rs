//! What the pages need beyond the API. These replies change with the pages, and are no promise.

use actix_web::{HttpRequest, HttpResponse};
use serde_json::{Value, json};

use crate::door::Visit;
use crate::error::Result;
use crate::piston::Runtime;
use crate::reply;

/// The installed languages with their starter programs, and with their names for a live run.
pub async fn languages(request: HttpRequest) -> Result<HttpResponse> {
    let service = Visit::admit(&request)?.service;
    let offer = service.languages.current().await?;
    let usual = Runtime::all(&offer).filter(|it| it.exact == offer.version(it.language.id()));
    let languages = usual.map(|Runtime { dialect, language, version, .. }| {
        json!({
            "id": language.id(),
            "slug": language.slug(),
            "name": offer.name(language),
            "file": language.source_file(),
            "starter": language.recipe().map_or("", |recipe| &recipe.hello),
            "live": { "language": dialect.name, "version": version.to_string() },
        })
    });
    let can_wait = service.config.features.wait;
    Ok(reply::ok(&json!({ "languages": Value::from_iter(languages), "can_wait": can_wait })))
}

/// It reads no table that grows with the history.
pub async fn status(request: HttpRequest) -> Result<HttpResponse> {
    let visit = Visit::admit(&request)?;
    let (config, store) = (&visit.service.config, &visit.service.store);
    let (backlog, workers, activity) =
        tokio::try_join!(store.backlog(), store.workers(), store.activity())?;
    let is_authorized = visit.authorize().is_ok();
    let workers = workers.into_iter().map(|worker| {
        json!({
            "name": is_authorized.then_some(worker.name),
            "slots": worker.slots,
            "busy": worker.busy,
            "sandbox": worker.sandbox,
            "warm": worker.warm,
            "draining": worker.draining,
        })
    });
    let activity = (activity.into_iter())
        .map(|it| json!({ "minutes_ago": it.minutes_ago, "verdict": it.verdict, "runs": it.runs }));
    Ok(reply::ok(&json!({
        "maintenance": config.maintenance.then_some(&config.maintenance_message),
        "can_authorize": !config.access.authorization.tokens.is_empty(),
        "authorized": is_authorized,
        "queue": {
            "reachable": crate::metrics::is_up(&visit.service.queue).await,
            "waiting": backlog.submissions,
            "capacity": config.capacity.queue,
            "oldest_wait": backlog.oldest_wait.as_secs_f64(),
            "callbacks": backlog.callbacks,
        },
        "workers": Value::from_iter(workers),
        "activity": Value::from_iter(activity),
    })))
}
