//! Checks the store, the queue and the addresses to serve, without changing any of them.

use std::io::ErrorKind;
use std::net::{SocketAddr, TcpListener};
use std::path::Path;

use anyhow::{Context, Result};
use gavel_queue::Queue;
use gavel_store::{PostgresServer, Store};
use rustix::fs::{Access, access};

use super::finding::{Finding, Status};
use crate::settings::Settings;

const SECTION: &str = "services";

pub fn findings(settings: &Settings) -> Result<Vec<Finding>> {
    let runtime = tokio::runtime::Runtime::new().context("cannot start threads")?;
    let mut findings = vec![data_folder(&settings.data_dir, settings.database_url.is_none())];
    findings.extend(settings.database_url.as_ref().map(|url| runtime.block_on(postgres(url))));
    findings.extend(settings.redis_url.as_ref().map(|url| runtime.block_on(redis(url))));
    findings.extend(settings.policy.access.listen.iter().map(address));
    Ok(findings)
}

async fn postgres(url: &str) -> Finding {
    match Store::try_postgres(url).await {
        Ok(PostgresServer { version, is_behind_pooler }) => {
            let way = if is_behind_pooler { ", through a pooler" } else { "" };
            let detail = format!("version {version} takes writes{way}");
            Finding::new(SECTION, "PostgreSQL", Status::Ok, detail)
        }
        Err(error) => Finding::new(SECTION, "PostgreSQL", Status::Failed, error).with_remedy(
            "DATABASE_URL or POSTGRES_* must name a UTF-8 database on a running primary, and a \
             user who may create the schema `gavel` or owns it.",
        ),
    }
}

async fn redis(url: &str) -> Finding {
    match async { Queue::redis(url, Some("doctor".to_owned())).await?.probe().await }.await {
        Ok(()) => Finding::new(SECTION, "Redis", Status::Ok, "runs the queue's commands"),
        Err(error) => Finding::new(SECTION, "Redis", Status::Failed, error).with_remedy(
            "REDIS_URL or REDIS_* must lead to a running primary with free memory, and a user who \
             may run scripts on the keys and channels `gavel:*`.",
        ),
    }
}

/// An unwritable data folder is a failure only with SQLite, since Gavel can run without caches.
fn data_folder(folder: &Path, holds_the_store: bool) -> Finding {
    let existing = folder.ancestors().find(|path| path.exists()).unwrap_or(Path::new("."));
    if existing.is_dir() && access(existing, Access::WRITE_OK | Access::EXEC_OK).is_ok() {
        return Finding::new(SECTION, "data folder", Status::Ok, folder.display());
    }
    let status = if holds_the_store { Status::Failed } else { Status::Warning };
    Finding::new(
        SECTION,
        "data folder",
        status,
        format!("{} is not a writable folder", existing.display()),
    )
    .with_remedy("Set DATA_DIR to a folder that this user can write to.")
}

fn address(address: &SocketAddr) -> Finding {
    let finding = |status, detail: String| Finding::new(SECTION, "address", status, detail);
    match TcpListener::bind(address) {
        Ok(_) => finding(Status::Ok, format!("{address} is free")),
        Err(error) if error.kind() == ErrorKind::AddrInUse => {
            finding(Status::Warning, format!("{address} is taken")).with_remedy(
                "Unless that is Gavel itself, stop what listens there or change LISTEN.",
            )
        }
        Err(error) => finding(Status::Failed, format!("cannot listen on {address}: {error}"))
            .with_remedy("Change LISTEN."),
    }
}
