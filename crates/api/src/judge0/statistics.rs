//! Counts of submissions. They read the whole table, so they are kept for a while.

use std::cmp::Reverse;
use std::iter::successors;
use std::time::Duration;

use actix_web::web;
use serde_json::{Map, Value, json};
use time::{Date, OffsetDateTime};
use tokio::sync::Mutex;

use super::call::Call;
use super::{Reply, view};
use crate::languages::Offer;
use crate::reply;

const KEPT_FOR: Duration = Duration::from_secs(600);

/// The last reply, and when it was begun. Its lock lets only one count run at a time.
#[derive(Default)]
pub struct Statistics(Mutex<Option<(OffsetDateTime, Value)>>);

pub async fn show(call: Call, statistics: web::Data<Statistics>) -> Reply {
    let tolerated = if call.flag("invalidate_cache")? { Duration::ZERO } else { KEPT_FOR };
    let oldest = OffsetDateTime::now_utc() - tolerated;
    let mut kept = statistics.0.lock().await;
    if let Some((_, report)) = kept.as_ref().filter(|(made_at, _)| *made_at > oldest) {
        return Ok(reply::ok(report));
    }
    let now = OffsetDateTime::now_utc();
    let offer = call.service.languages.recent().await?;
    let report = report(call.service.store.statistics().await?, &offer, now);
    Ok(reply::ok(&kept.insert((now, report)).1))
}

fn report(mut counts: gavel_store::Statistics, offer: &Offer, now: OffsetDateTime) -> Value {
    counts.by_language.sort_by_key(|&(id, count)| (Reverse(count), id));
    counts.by_status.sort_by_key(|&(status, count)| (Reverse(count), status));
    let on = |day: Date| counts.by_day.iter().find(|(it, _)| *it == day).map_or(0, |(_, n)| *n);
    let days = successors(now.date().previous_day(), |day| day.previous_day()).take(30);
    let days: Map<_, _> = days.map(|day| (day.to_string(), on(day).into())).collect();
    let languages = counts.by_language.iter().map(|&(id, count)| {
        let name = offer.catalogue.get(id).map(|language| offer.name(language));
        json!({ "language": { "id": id, "name": name }, "count": count })
    });
    let statuses = counts.by_status.iter().map(|&(status, count)| {
        json!({ "status": { "id": status.id(), "name": view::description(status) }, "count": count })
    });
    json!({
        "created_at": view::timestamp(now),
        "cached_until": view::timestamp(now + KEPT_FOR),
        "submissions": { "total": counts.total, "today": on(now.date()), "last_30_days": days },
        "languages": Value::from_iter(languages),
        "statuses": Value::from_iter(statuses),
        "database": {
            "size_pretty": pretty(counts.size_in_bytes),
            "size_in_bytes": counts.size_in_bytes,
        },
    })
}

/// As PostgreSQL writes sizes: a unit lasts until 10,240 of it.
fn pretty(mut size: u64) -> String {
    for unit in ["bytes", "kB", "MB", "GB"] {
        if size < 10_240 {
            return format!("{size} {unit}");
        }
        size = size.saturating_add(512) / 1024;
    }
    format!("{size} TB")
}
