//! What `/openapi.json` says of the routes beneath `/tenants`.

use gavel_core::{Role, TenantName, TenantSettings};
use gavel_service::Tenants;
use serde_json::json;

use crate::http::openapi::schema::*;
use crate::http::openapi::{Operation, Subject, Tag};
use crate::native::paging::page_of;
use crate::native::schemas::{identifier, timestamp};

type Members = Vec<(&'static str, Schema)>;

fn for_the_operator(id: &str, summary: &str) -> Operation {
    Operation::new(Tag::Tenants, id, summary).authorized()
}

fn of_a_tenant(id: &str, summary: &str) -> Operation {
    for_the_operator(id, summary)
        .path("name", name().about("The tenant's name."), "physics")
        .refuses(404, "No tenant has this name.")
}

pub fn list_all(_: &Subject) -> Operation {
    let page = page_of("tenants", account()).named("TenantPage");
    for_the_operator("listTenants", "List the tenants, in the order of their names")
        .in_pages()
        .reply(200, "One page, with today's usage.", page)
}

pub fn put(_: &Subject) -> Operation {
    let by_name = ["getTenant", "createKey", "listKeys", "rotateCallbackSecret", "deleteTenant"];
    let example = json!({ "max_unfinished": 500, "cpu_seconds_per_day": 36_000 });
    of_a_tenant("putTenant", "Make a tenant, or replace its settings")
        .about("A setting that is left out is unset.")
        .body(object(settings()).closed().named("TenantSettings"))
        .body_example("quotas", "With two quotas", example)
        .reply(200, "Its settings were replaced.", whole_tenant())
        .reply(201, "It is new.", whole_tenant())
        .links(201, "/name", "name", &by_name)
        .may_complain()
}

pub fn show(_: &Subject) -> Operation {
    let days = integer().within(0, Tenants::MAX_DAYS).default(Tenants::USUAL_DAYS);
    of_a_tenant("getTenant", "Get a tenant, with its usage")
        .query("days", days.about("The number of days before today to show the usage of."))
        .reply(200, "The tenant.", whole_tenant())
        .may_complain()
}

pub fn delete(_: &Subject) -> Operation {
    of_a_tenant("deleteTenant", "Delete a tenant, with its keys, problems and submissions")
        .reply(200, "The tenant as it was.", account())
        .refuses(400, "It is the default tenant.")
}

pub fn create_key(_: &Subject) -> Operation {
    let new = [key(), vec![("key", string().about("It is not stored, and never shown again."))]];
    of_a_tenant("createKey", "Make an API key")
        .about("From the first key on, every caller needs a tenant's key or one of the operator's own.")
        .body(object([("role", role().default(Role::Submit.name()))]).closed().named("KeyRequest"))
        .body_example("manage", "A key that also authorizes", json!({ "role": "manage" }))
        .reply(201, "The key.", record(new.concat()).named("NewKey"))
        .may_complain()
}

pub fn list_keys(_: &Subject) -> Operation {
    let keys = record([("keys", list(record(key()).named("Key")))]).named("Keys");
    of_a_tenant("listKeys", "List a tenant's API keys").reply(200, "Oldest first.", keys)
}

pub fn revoke_key(_: &Subject) -> Operation {
    of_a_tenant("revokeKey", "Revoke an API key")
        .about("Every server refuses it within seconds.")
        .path("id", string().about("The key's id."), "0123456789abcdef")
        .reply(200, "The key as it was.", record(key()).named("Key"))
}

pub fn rotate(_: &Subject) -> Operation {
    let overlap = (integer().within(0, Tenants::MAX_OVERLAP.as_secs()))
        .default(Tenants::USUAL_OVERLAP.as_secs())
        .about("The seconds for which the old secret signs beside the new one.");
    of_a_tenant("rotateCallbackSecret", "Give a tenant a new secret for its callbacks")
        .query("overlap", overlap)
        .reply(200, "The new secret.", record(secrets()).named("CallbackSecret"))
        .may_complain()
}

fn name() -> Schema {
    identifier(TenantName::MAX_LENGTH)
}

fn role() -> Schema {
    choice(Role::ALL.map(Role::name))
}

fn key() -> Members {
    vec![("id", string()), ("role", role()), ("created_at", timestamp())]
}

fn settings() -> Members {
    let most = || integer().within(1, u32::MAX).or_null();
    let within = |(least, most): (f64, f64)| number().within(least, most).or_null();
    let private = "Whether its callbacks may go to private addresses.";
    vec![
        ("max_unfinished", most().about("The most submissions that may wait or run.")),
        ("requests_per_minute", most()),
        ("cpu_seconds_per_day", within(TenantSettings::CPU_SECONDS).about("Days are in UTC.")),
        (
            "retention_days",
            within(TenantSettings::RETENTION_DAYS).about("Replaces RETENTION_DAYS."),
        ),
        ("allow_private_callbacks", boolean().or_null().about(private)),
    ]
}

fn secrets() -> Members {
    let secret = "Null while the default tenant uses the workers' own setting.";
    let until = "During a rotation, the secret before it signs too, until then.";
    vec![
        ("callback_secret", string().or_null().about(secret)),
        ("previous_secret_until", timestamp().or_null().about(until)),
    ]
}

fn of_an_account() -> Members {
    let day = record([
        ("date", string().with("format", "date")),
        ("submissions", count()),
        ("cpu_seconds", number()),
        ("stored_bytes", count()),
    ]);
    let counts = ["unfinished", "unfinished_rejudges", "stored_submissions", "stored_bytes"];
    let days =
        list(day).about("Today comes first. Earlier days on which nothing ran are left out.");
    let usage = record(counts.map(|it| (it, count())).into_iter().chain([("days", days)]));
    let identity = vec![("name", name()), ("created_at", timestamp())];
    [identity, settings(), vec![("usage", usage.named("Usage"))]].concat()
}

fn account() -> Schema {
    record(of_an_account()).named("TenantSummary")
}

fn whole_tenant() -> Schema {
    record([of_an_account(), secrets()].concat()).named("Tenant")
}
