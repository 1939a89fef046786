//! The route that counts submissions.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::iter::successors;
use std::time::Duration;

use gavel_service::{Counted, Tally};
use serde_json::{Map, Value, json};
use time::Date;

use super::status::Status;
use crate::http::{AuthenticatedRequest, Reply, reply};
use crate::native::format::timestamp;

const KEPT_FOR: Duration = Duration::from_secs(600);

pub async fn show(request: AuthenticatedRequest) -> Reply {
    let max_age = if request.flag("invalidate_cache")? { Duration::ZERO } else { KEPT_FOR };
    let available = request.service.languages.recent().await?;
    let counted = request.service.backends.statistics(&request.principal, max_age).await?;
    let Counted { at: now, ref counts, .. } = *counted;
    let size_in_bytes = counted.size_shown_to(&request.principal);
    let on = |day: Date| counts.by_day.iter().find(|(it, _)| *it == day).map_or(0, |(_, n)| *n);
    let days = successors(now.date().previous_day(), |day| day.previous_day()).take(30);
    let days: Map<_, _> = days.map(|day| (day.to_string(), on(day).into())).collect();
    let languages = most_first(counts.by_language.iter().copied()).map(|(id, count)| {
        let name = available.catalogue.get(id).map(|language| available.name(language));
        json!({ "language": { "id": id, "name": name }, "count": count })
    });
    let statuses = counts.by_result.iter().map(|(tally, count)| (status(tally), *count));
    let statuses = most_first(statuses).map(|(status, count)| {
        json!({ "status": { "id": status.id(), "name": status.description() }, "count": count })
    });
    Ok(reply::ok(&json!({
        "created_at": timestamp(now),
        "cached_until": timestamp(now + KEPT_FOR),
        "submissions": { "total": counts.total, "today": on(now.date()), "last_30_days": days },
        "languages": Value::from_iter(languages),
        "statuses": Value::from_iter(statuses),
        "database": {
            "size_pretty": pretty(size_in_bytes),
            "size_in_bytes": size_in_bytes,
        },
    })))
}

fn status(tally: &Tally) -> Status {
    match *tally {
        Tally::Queued => Status::IN_QUEUE,
        Tally::Running => Status::PROCESSING,
        Tally::Finished { verdict, ending, imported_status } => {
            imported_status.and_then(Status::finished).unwrap_or(Status::of(verdict, ending))
        }
    }
}

/// Adds up the counts of each key, and puts the largest sum first.
fn most_first<K: Ord>(counts: impl Iterator<Item = (K, u64)>) -> impl Iterator<Item = (K, u64)> {
    let mut sums = BTreeMap::<K, u64>::new();
    counts.for_each(|(key, count)| *sums.entry(key).or_default() += count);
    let mut sums = Vec::from_iter(sums);
    sums.sort_by_key(|(_, sum)| Reverse(*sum));
    sums.into_iter()
}

/// Writes a size as PostgreSQL does, where a unit lasts until 10,240 of it.
fn pretty(mut size: u64) -> String {
    for unit in ["bytes", "kB", "MB", "GB"] {
        if size < 10_240 {
            return format!("{size} {unit}");
        }
        size = size.saturating_add(512) / 1024;
    }
    format!("{size} TB")
}
