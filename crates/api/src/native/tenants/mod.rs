//! The operator's routes for tenants, their keys and their callback secrets.

mod description;
mod json;

use std::num::NonZeroU32;
use std::time::Duration;

use actix_web::http::StatusCode;
use gavel_core::{Role, Tenant, TenantName, TenantSettings};
use gavel_service::Tenants;
use serde_json::{Value, json};

pub use self::json::{account, account_with_secrets, key, new_key, secrets, settings};
use crate::http::params::{self, Params};
use crate::http::{AuthenticatedRequest, Endpoint, Error, Reply, Result, reply, run_blocking};
use crate::native::paging::Page;
use crate::native::reader::{self, Object, Reading};

const SETTINGS: [&str; 5] = [
    "max_unfinished",
    "requests_per_minute",
    "cpu_seconds_per_day",
    "retention_days",
    "allow_private_callbacks",
];

pub(crate) fn endpoints() -> Vec<Endpoint> {
    let endpoints = [
        Endpoint::new("get /tenants", list, description::list_all),
        Endpoint::new("put /tenants/{name}", put, description::put),
        Endpoint::new("get /tenants/{name}", show, description::show),
        Endpoint::new("delete /tenants/{name}", delete, description::delete),
        Endpoint::new("post /tenants/{name}/keys", create_key, description::create_key),
        Endpoint::new("get /tenants/{name}/keys", list_keys, description::list_keys),
        Endpoint::new("delete /tenants/{name}/keys/{id}", revoke_key, description::revoke_key),
        Endpoint::new("post /tenants/{name}/callback_secret", rotate, description::rotate),
    ];
    endpoints.into()
}

async fn list(request: AuthenticatedRequest) -> Reply {
    let tenants = request.service.tenants(&request.principal)?;
    let page = Page::read(&request.params)?;
    let (accounts, total) = tenants.list(page.offset(), page.limit()).await?;
    let accounts = Value::from_iter(accounts.iter().map(account));
    Ok(reply::ok(&json!({ "tenants": accounts, "meta": page.meta(total) })))
}

async fn put(mut request: AuthenticatedRequest) -> Reply {
    let body = read_body(&mut request, "tenant", &SETTINGS).await?;
    let name = request.segment("name").parse().map_err(|it| Error::invalid("name", it))?;
    let count = |name| Ok::<_, Error>(whole(&body, name, 1, u32::MAX)?.and_then(NonZeroU32::new));
    let time = |name, of: fn(f64) -> Reading<Duration>| {
        field(&body, name, |value| reader::number(value)?.map(of).transpose())
    };
    let settings = TenantSettings {
        max_unfinished: count("max_unfinished")?,
        requests_per_minute: count("requests_per_minute")?,
        cpu_time_per_day: time("cpu_seconds_per_day", TenantSettings::cpu_time_of)?,
        retention: time("retention_days", TenantSettings::retention_of)?,
        allow_private_callbacks: field(&body, "allow_private_callbacks", reader::boolean)?,
    };
    let tenants = request.service.tenants(&request.principal)?;
    let (tenant, is_new) = tenants.put(&name, &settings).await?;
    let shown = account_with_secrets(&tenants, tenant, Tenants::USUAL_DAYS).await?;
    Ok(reply::json(if is_new { StatusCode::CREATED } else { StatusCode::OK }, &shown))
}

async fn show(request: AuthenticatedRequest) -> Reply {
    let (tenants, tenant) = find(&request).await?;
    let days = whole(&request.params, "days", 0, Tenants::MAX_DAYS)?;
    let days = days.unwrap_or(Tenants::USUAL_DAYS);
    Ok(reply::ok(&account_with_secrets(&tenants, tenant, days).await?))
}

async fn delete(request: AuthenticatedRequest) -> Reply {
    let (tenants, tenant) = find(&request).await?;
    let last = tenants.account(tenant, Tenants::MAX_DAYS).await?;
    tenants.delete(&last.tenant).await?;
    Ok(reply::ok(&account(&last)))
}

async fn create_key(mut request: AuthenticatedRequest) -> Reply {
    let body = read_body(&mut request, "key", &["role"]).await?;
    let role = field(&body, "role", |value| {
        let role = params::coerce::string(value)?.map(|name| name.parse::<Role>());
        role.transpose().map_err(|it| it.to_string())
    })?;
    let (tenants, tenant) = find(&request).await?;
    let made = tenants.create_key(&tenant, role.unwrap_or(Role::Submit)).await?;
    Ok(reply::json(StatusCode::CREATED, &new_key(&made)))
}

async fn list_keys(request: AuthenticatedRequest) -> Reply {
    let (tenants, tenant) = find(&request).await?;
    let keys = Value::from_iter(tenants.keys(&tenant).await?.iter().map(key));
    Ok(reply::ok(&json!({ "keys": keys })))
}

async fn revoke_key(request: AuthenticatedRequest) -> Reply {
    let (tenants, tenant) = find(&request).await?;
    let revoked = tenants.revoke_key(&tenant, request.segment("id")).await?;
    Ok(reply::ok(&key(
        &revoked.ok_or_else(|| Error::not_found("the tenant has no key with this id"))?
    )))
}

async fn rotate(request: AuthenticatedRequest) -> Reply {
    let (tenants, tenant) = find(&request).await?;
    let seconds = whole(&request.params, "overlap", 0, Tenants::MAX_OVERLAP.as_secs() as u32)?;
    let overlap = seconds.map_or(Tenants::USUAL_OVERLAP, |it| Duration::from_secs(it.into()));
    let rotated = tenants.rotate_callback_secret(&tenant, overlap).await?;
    Ok(reply::ok(&secrets(&rotated.ok_or_else(unknown)?)))
}

async fn find(request: &AuthenticatedRequest) -> Result<(Tenants<'_>, Tenant)> {
    let tenants = request.service.tenants(&request.principal)?;
    let name: TenantName = request.segment("name").parse().map_err(|_| unknown())?;
    let tenant = tenants.find(&name).await?.ok_or_else(unknown)?;
    Ok((tenants, tenant))
}

fn unknown() -> Error {
    Error::not_found("no tenant has this name")
}

/// Reads the operator's JSON object, which is called `what` and has only these `keys`. It may be
/// left out.
async fn read_body(
    request: &mut AuthenticatedRequest,
    what: &'static str,
    keys: &[&str],
) -> Result<Params> {
    request.service.policy.require_operator(&request.principal)?;
    let body = request.body().await?;
    if body.trim_ascii().is_empty() {
        return Ok(Params::default());
    }
    let value = run_blocking(body.len(), move || params::Value::from_json(&body)).await??;
    Ok(Object::new(&value, keys).map_err(|it| Error::invalid(what, it))?.0.clone())
}

fn field<T>(
    params: &Params,
    name: &'static str,
    read: impl FnOnce(&params::Value) -> Reading<Option<T>>,
) -> Result<Option<T>> {
    read(params.get(name)).map_err(|complaint| Error::invalid(name, complaint))
}

fn whole(params: &Params, name: &'static str, least: u32, most: u32) -> Result<Option<u32>> {
    let within = |number: f64| match number.fract() == 0.0
        && (least.into()..=most.into()).contains(&number)
    {
        true => Ok(number as u32),
        false => Err(format!("must be a whole number from {least} to {most}")),
    };
    field(params, name, |value| reader::number(value)?.map(within).transpose())
}
