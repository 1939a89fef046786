//! What the pages need beyond the API. These replies change with the pages, and are no promise.

use gavel_core::Limits;
use gavel_languages::Language;
use gavel_service::{Overview, Tenants};
use serde_json::{Value, json};

use crate::compat::piston::{Runtime, live_limits};
use crate::http::{AuthenticatedRequest, Reply, reply};
use crate::native::tenants;

/// The installed languages with their starter programs, their limits, and their names for a live run.
pub async fn languages(
    AuthenticatedRequest { service, context, .. }: AuthenticatedRequest,
) -> Reply {
    let (available, policy) = (service.languages.current().await?, &service.policy);
    let entry = |language: &Language, limits: Limits, live: Value| {
        let recipe = language.recipe().filter(|_| !language.is_multi_file());
        json!({
            "id": language.id(),
            "slug": language.slug(),
            "name": available.name(language),
            "file": language.source_file(),
            "starter": recipe.map_or("", |recipe| &recipe.hello),
            "calls_functions": language.harness().is_ok(),
            "limits": shown(limits),
            "live": live,
        })
    };

    let (defaults, most) = (policy.defaults.limits, policy.maxima.limits);
    let mut languages = Vec::new();
    let usual =
        Runtime::all(&available).filter(|it| it.exact == available.version(it.language.id()));
    for runtime in usual {
        let memory = available.most_memory(runtime.language.id());
        let live = live_limits(&runtime, policy, memory, &context.config.piston)?;
        // The console and the tests both ask for these, so that a program fares alike in them.
        let shared = Limits {
            cpu_time: live.cpu_time.min(defaults.cpu_time),
            memory: live.memory.min(most.memory),
            ..defaults
        };
        let live = json!({
            "language": runtime.dialect.name,
            "version": runtime.version.to_string(),
            "wall_time_limit": live.wall_time.as_secs_f64(),
        });
        languages.push(entry(runtime.language, shared, live));
    }
    let projects = available.catalogue.iter().filter(|it| it.is_multi_file());
    let projects = projects.filter(|it| it.id() == it.main_id() && available.is_installed(it));
    languages.extend(projects.map(|language| entry(language, defaults, Value::Null)));
    Ok(reply::ok(&json!({
        "languages": languages,
        "defaults": shown(defaults),
        "can_wait": policy.features.wait,
    })))
}

fn shown(limits: Limits) -> Value {
    json!({
        "cpu_time_limit": limits.cpu_time.as_secs_f64(),
        "wall_time_limit": limits.wall_time.as_secs_f64(),
        "memory_limit": limits.memory,
    })
}

/// The load is that of the caller's tenant, or of all for the operator.
pub async fn status(
    AuthenticatedRequest { service, principal, .. }: AuthenticatedRequest,
) -> Reply {
    let Overview { backlog, workers, activity, queue_is_up } =
        service.backends.overview(&principal).await?;
    let (policy, is_authorized) = (&service.policy, principal.is_authorized());
    let workers = workers.into_iter().map(|worker| {
        json!({
            "name": principal.is_operator().then_some(worker.name),
            "slots": worker.slots,
            "busy": worker.busy,
            "live_runs": worker.live_runs,
            "sandbox": worker.sandbox,
            "warm": worker.warm,
            "draining": worker.draining,
        })
    });
    let activity = (activity.into_iter())
        .map(|it| json!({ "minutes_ago": it.minutes_ago, "verdict": it.verdict, "runs": it.runs }));
    let tenant = match is_authorized {
        true => tenants::account(&service.own_account(&principal, Tenants::USUAL_DAYS).await?),
        false => tenants::settings(principal.tenant()),
    };
    Ok(reply::ok(&json!({
        "maintenance": policy.maintenance,
        "can_authorize": principal.has_tenant_key() || !policy.access.authorization.keys.is_empty(),
        "authorized": is_authorized,
        "operator": principal.is_operator(),
        "tenant": tenant,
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
