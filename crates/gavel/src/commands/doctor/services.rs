//! Checks the store, the queue and the addresses to serve, without changing any of them.

use std::io::ErrorKind;
use std::net::{SocketAddr, TcpListener};
use std::path::Path;

use anyhow::{Context, Result};
use gavel_queue::Queue;
use gavel_store::Store;
use rustix::fs::{Access, access};

use super::finding::{Finding, Status};
use crate::settings::Settings;

const SECTION: &str = "services";

pub fn findings(settings: &Settings) -> Result<Vec<Finding>> {
    let runtime = tokio::runtime::Runtime::new().context("cannot start threads")?;
    let mut findings = vec![data_folder(&settings.data_dir, settings.database_url.is_none())];
    if let Some(url) = &settings.database_url {
        findings.push(reached(
            "PostgreSQL",
            runtime.block_on(Store::try_postgres(url)),
            "DATABASE_URL or POSTGRES_*",
        ));
    }
    if let Some(url) = &settings.redis_url {
        let pinged = runtime.block_on(async { Queue::redis(url, "doctor").await?.ping().await });
        findings.push(reached("Redis", pinged, "REDIS_URL or REDIS_*"));
    }
    findings.extend(settings.policy.access.listen.iter().map(address));
    Ok(findings)
}

fn reached(service: &str, reached: Result<(), impl std::fmt::Display>, keys: &str) -> Finding {
    match reached {
        Ok(()) => Finding::new(SECTION, service, Status::Ok, "answers"),
        Err(error) => Finding::new(SECTION, service, Status::Failed, error)
            .with_remedy(format!("Start {service}, or correct {keys}.")),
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
