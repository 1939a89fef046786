//! What the pages need beyond the API. These replies change with the pages, and are no promise.

use gavel_service::Overview;
use serde_json::{Value, json};

use crate::compat::piston::Runtime;
use crate::http::{AuthenticatedRequest, Reply, reply};

/// The installed languages with their starter programs, and with their names for a live run.
pub async fn languages(AuthenticatedRequest { service, .. }: AuthenticatedRequest) -> Reply {
    let available = service.languages.current().await?;
    let usual =
        Runtime::all(&available).filter(|it| it.exact == available.version(it.language.id()));
    let languages = usual.map(|Runtime { dialect, language, version, .. }| {
        json!({
            "id": language.id(),
            "slug": language.slug(),
            "name": available.name(language),
            "file": language.source_file(),
            "starter": language.recipe().map_or("", |recipe| &recipe.hello),
            "live": { "language": dialect.name, "version": version.to_string() },
        })
    });
    let can_wait = service.policy.features.wait;
    Ok(reply::ok(&json!({ "languages": Value::from_iter(languages), "can_wait": can_wait })))
}

pub async fn status(
    AuthenticatedRequest { service, principal, .. }: AuthenticatedRequest,
) -> Reply {
    let Overview { backlog, workers, activity, queue_is_up } = service.backends.overview().await?;
    let (policy, is_authorized) = (&service.policy, principal.is_authorized());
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
        "maintenance": policy.maintenance,
        "can_authorize": !policy.access.authorization.keys.is_empty(),
        "authorized": is_authorized,
        "queue": {
            "reachable": queue_is_up,
            "waiting": backlog.submissions,
            "capacity": policy.capacity.queue,
            "oldest_wait": backlog.oldest_wait.as_secs_f64(),
            "callbacks": backlog.callbacks,
        },
        "workers": Value::from_iter(workers),
        "activity": Value::from_iter(activity),
    })))
}
