//! `gavel tenants` and `gavel keys` do in the store what the routes beneath `/tenants` do, and print
//! the same JSON. They need no server, and no AUTHZ_TOKEN.

use std::io::{self, Write};
use std::num::NonZeroU32;
use std::process::ExitCode;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand, value_parser};
use gavel_api::tenants as json;
use gavel_core::{Role, Tenant, TenantName, TenantSettings};
use gavel_service::Tenants;
use serde_json::{Value, json};

use crate::services;
use crate::settings::Settings;

#[derive(Subcommand)]
pub enum TenantsCommand {
    /// List the tenants, with today's usage
    #[command(after_help = "Example:\n  gavel tenants list")]
    List,
    /// Make a tenant, or change those of its settings that are given; `none` unsets one
    #[command(after_help = "Example:\n  gavel tenants set physics --retention-days 180")]
    Set {
        name: TenantName,
        #[command(flatten)]
        changes: Changes,
    },
    /// Show a tenant, with its usage and its callback secret
    #[command(after_help = "Example:\n  gavel tenants show physics --days 365")]
    Show {
        name: TenantName,
        /// The number of days before today to show the usage of
        #[arg(long, default_value_t = Tenants::USUAL_DAYS)]
        #[arg(value_parser = value_parser!(u32).range(..=i64::from(Tenants::MAX_DAYS)))]
        days: u32,
    },
    /// Give a tenant a new secret for its callbacks
    #[command(after_help = "Example:\n  gavel tenants rotate-secret physics")]
    RotateSecret {
        name: TenantName,
        /// For how long the old secret signs beside the new one
        #[arg(long, value_name = "SECONDS", default_value_t = Tenants::USUAL_OVERLAP.as_secs())]
        #[arg(value_parser = value_parser!(u64).range(..=Tenants::MAX_OVERLAP.as_secs()))]
        overlap: u64,
    },
    /// Delete a tenant, with its keys, problems and submissions
    #[command(after_help = "Example:\n  gavel tenants delete physics")]
    Delete { name: TenantName },
}

#[derive(Subcommand)]
pub enum KeysCommand {
    /// List a tenant's keys
    #[command(after_help = "Example:\n  gavel keys list physics")]
    List { tenant: TenantName },
    /// Make a key, which is shown only this once; from then on, every caller needs one
    #[command(after_help = "Example:\n  gavel keys create physics --role manage")]
    Create {
        tenant: TenantName,
        /// submit, or manage, which also authorizes within the tenant
        #[arg(long, default_value = "submit")]
        role: Role,
    },
    /// Revoke a key
    #[command(after_help = "Example:\n  gavel keys revoke physics 3f9a0c5e7b1d2468")]
    Revoke { tenant: TenantName, id: String },
    /// Let callers in without a key again, once every key is revoked; AUTHN_TOKEN still holds
    #[command(after_help = "Example:\n  gavel keys reopen")]
    Reopen,
}

#[derive(Args)]
pub struct Changes {
    /// The most submissions that may wait or run
    #[arg(long, value_name = "NUMBER")]
    max_unfinished: Option<OrNone<NonZeroU32>>,
    /// The most requests in a minute, on all servers together
    #[arg(long, value_name = "NUMBER")]
    requests_per_minute: Option<OrNone<NonZeroU32>>,
    /// The CPU time that it may use from one midnight in UTC to the next
    #[arg(long, value_name = "SECONDS")]
    cpu_seconds_per_day: Option<OrNone<f64>>,
    /// For how long its finished submissions are kept [default: RETENTION_DAYS]
    #[arg(long, value_name = "DAYS")]
    retention_days: Option<OrNone<f64>>,
    /// Whether its callbacks may go to private addresses
    #[arg(long, value_name = "true|false")]
    allow_private_callbacks: Option<OrNone<bool>>,
}

/// A value, or the word `none`.
#[derive(Clone)]
struct OrNone<T>(Option<T>);

impl<T: FromStr> FromStr for OrNone<T> {
    type Err = T::Err;

    fn from_str(text: &str) -> Result<Self, T::Err> {
        (text != "none").then(|| text.parse()).transpose().map(Self)
    }
}

impl Changes {
    fn applied_to(self, old: TenantSettings) -> Result<TenantSettings> {
        fn or<T>(given: Option<OrNone<T>>, old: Option<T>) -> Option<T> {
            given.map_or(old, |OrNone(new)| new)
        }
        let time = |flag, given: Option<OrNone<f64>>, of: fn(f64) -> Result<Duration, String>| {
            let time = given.map(|OrNone(number)| number.map(of).transpose().map(OrNone));
            time.transpose().map_err(|complaint| anyhow::anyhow!("--{flag} {complaint}"))
        };
        let cpu_time =
            time("cpu-seconds-per-day", self.cpu_seconds_per_day, TenantSettings::cpu_time_of)?;
        let retention = time("retention-days", self.retention_days, TenantSettings::retention_of)?;
        Ok(TenantSettings {
            max_unfinished: or(self.max_unfinished, old.max_unfinished),
            requests_per_minute: or(self.requests_per_minute, old.requests_per_minute),
            cpu_time_per_day: or(cpu_time, old.cpu_time_per_day),
            retention: or(retention, old.retention),
            allow_private_callbacks: or(self.allow_private_callbacks, old.allow_private_callbacks),
        })
    }
}

impl TenantsCommand {
    pub fn run(self, settings: &Settings) -> Result<ExitCode> {
        let may_create = matches!(self, Self::Set { .. });
        in_store(settings, may_create, async |tenants| match self {
            Self::List => {
                let (accounts, _) = tenants.list(0, u32::MAX).await?;
                Ok(json!({ "tenants": Value::from_iter(accounts.iter().map(json::account)) }))
            }
            Self::Set { name, changes } => {
                let old = tenants.find(&name).await?.map(|it| it.settings).unwrap_or_default();
                let (tenant, _) = tenants.put(&name, &changes.applied_to(old)?).await?;
                Ok(json::account_with_secrets(tenants, tenant, 0).await?)
            }
            Self::Show { name, days } => {
                Ok(json::account_with_secrets(tenants, find(tenants, &name).await?, days).await?)
            }
            Self::RotateSecret { name, overlap } => {
                let (tenant, overlap) = (find(tenants, &name).await?, Duration::from_secs(overlap));
                let rotated = tenants.rotate_callback_secret(&tenant, overlap).await?;
                Ok(json::secrets(&rotated.context("the tenant has just been deleted")?))
            }
            Self::Delete { name } => {
                let last = tenants.account(find(tenants, &name).await?, Tenants::MAX_DAYS).await?;
                tenants.delete(&last.tenant).await?;
                Ok(json::account(&last))
            }
        })
    }
}

impl KeysCommand {
    pub fn run(self, settings: &Settings) -> Result<ExitCode> {
        let may_create = matches!(self, Self::Create { .. });
        in_store(settings, may_create, async |tenants| match self {
            Self::List { tenant } => {
                let keys = tenants.keys(&find(tenants, &tenant).await?).await?;
                Ok(json!({ "keys": Value::from_iter(keys.iter().map(json::key)) }))
            }
            Self::Create { tenant, role } => {
                Ok(json::new_key(&tenants.create_key(&find(tenants, &tenant).await?, role).await?))
            }
            Self::Revoke { tenant, id } => {
                let revoked = tenants.revoke_key(&find(tenants, &tenant).await?, &id).await?;
                // The message does not quote the id, which may be the key itself by mistake.
                let hint =
                    || format!("{tenant} has no key with this id; see `gavel keys list {tenant}`");
                Ok(json::key(&revoked.with_context(hint)?))
            }
            Self::Reopen => {
                tenants.stop_demanding_keys().await?;
                Ok(json!({ "needs_key": settings.policy.access.needs_key() }))
            }
        })
    }
}

async fn find(tenants: &Tenants<'_>, name: &TenantName) -> Result<Tenant> {
    let hint = || format!("no tenant is called {name}; `gavel tenants set {name}` makes it");
    tenants.find(name).await?.with_context(hint)
}

/// Prints what `work` gives. Only if it `may_create` something is a missing SQLite file made, since
/// that more often means that the settings are not the server's.
fn in_store(
    settings: &Settings,
    may_create: bool,
    work: impl AsyncFnOnce(&Tenants) -> Result<Value>,
) -> Result<ExitCode> {
    let file = services::sqlite_file(settings);
    ensure!(
        may_create || settings.database_url.is_some() || file.exists(),
        "there is no store at {}; give the server's settings with --config or --data-dir",
        file.display()
    );
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let shown = runtime.context("cannot start threads")?.block_on(async {
        let store = services::open_store(settings).await?;
        let shown = work(&Tenants::in_store(&store)).await;
        store.close().await;
        shown
    })?;
    writeln!(io::stdout(), "{shown:#}")?;
    Ok(ExitCode::SUCCESS)
}
