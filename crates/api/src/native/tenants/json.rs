//! How tenants and their keys are written, in replies and on the command line.

use std::time::Duration;

use gavel_core::Tenant;
use gavel_service::{Account, ApiKey, CallbackSecret, NewKey, Secrets, Tenants};
use serde_json::{Value, json};

use crate::native::format::{float_seconds, timestamp};

/// A setting that is unset is null.
pub fn settings(Tenant { name, created_at, settings, .. }: &Tenant) -> Value {
    // A whole number is written with no fraction, as it was most likely sent.
    let in_units = |time: Duration, unit: u128| match time.as_millis() {
        millis if millis % unit == 0 => Value::from((millis / unit) as u64),
        millis => Value::from(millis as f64 / unit as f64),
    };
    json!({
        "name": name.as_str(),
        "created_at": timestamp(*created_at),
        "max_unfinished": settings.max_unfinished,
        "requests_per_minute": settings.requests_per_minute,
        "cpu_seconds_per_day": settings.cpu_time_per_day.map(|time| in_units(time, 1000)),
        "retention_days": settings.retention.map(|time| in_units(time, 86_400_000)),
        "allow_private_callbacks": settings.allow_private_callbacks,
    })
}

/// The settings with the usage.
pub fn account(Account { tenant, usage }: &Account) -> Value {
    let days = usage.days.iter().map(|day| {
        json!({
            "date": day.date.to_string(),
            "submissions": day.submissions,
            "cpu_seconds": float_seconds(day.cpu_time),
            "stored_bytes": day.stored_bytes,
        })
    });
    let mut shown = settings(tenant);
    shown["usage"] = json!({
        "unfinished": usage.unfinished,
        "unfinished_rejudges": usage.unfinished_rejudges,
        "stored_submissions": usage.stored_submissions,
        "stored_bytes": usage.stored_bytes,
        "days": Value::from_iter(days),
    });
    shown
}

/// All that the operator is told of one tenant, with the usage of today and the `days` before it.
pub async fn account_with_secrets(
    tenants: &Tenants<'_>,
    tenant: Tenant,
    days: u32,
) -> Result<Value, gavel_service::Error> {
    let signing = secrets(&tenants.callback_secrets(&tenant).await?);
    let shown = [account(&tenants.account(tenant, days).await?), signing];
    let members = shown.iter().filter_map(Value::as_object).flatten();
    Ok(members.map(|(name, value)| (name.as_str(), value.clone())).collect())
}

pub fn secrets(Secrets { current, previous }: &Secrets) -> Value {
    let own = match current {
        CallbackSecret::Own(secret) => Some(secret),
        CallbackSecret::Configured => None,
    };
    let until = previous.as_ref().map(|(_, until)| timestamp(*until));
    json!({ "callback_secret": own, "previous_secret_until": until })
}

pub fn key(ApiKey { id, role, created_at, .. }: &ApiKey) -> Value {
    json!({ "id": id, "role": role.name(), "created_at": timestamp(*created_at) })
}

pub fn new_key(new: &NewKey) -> Value {
    let mut shown = key(&new.stored);
    shown["key"] = new.key.as_str().into();
    shown
}
