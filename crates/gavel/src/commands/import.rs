//! `gavel import-judge0` copies the submissions of a Judge0 database into the store.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use gavel_store::{ImportOptions, ImportProgress, Judge0Database};
use indicatif::{ProgressBar, ProgressStyle};

use crate::services;
use crate::settings::Settings;

pub fn run(url: &str, settings: &Settings) -> Result<ExitCode> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.context("cannot start threads")?;
    let ImportProgress { copied, queued, present, skipped } =
        runtime.block_on(import(url, settings))?;
    // A failed write is ignored, since the import itself is complete.
    let _ = writeln!(
        io::stdout(),
        "Copied {copied} submissions to {}; {queued} of them are unfinished and will be run.\n\
         {present} were there already, and {skipped} could not be read.",
        destination(settings)
    );
    Ok(if skipped == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn import(url: &str, settings: &Settings) -> Result<ImportProgress> {
    let source = Judge0Database::new(url)?;
    let total = source.count().await?;
    let store = services::open_store(settings).await?;
    let options = ImportOptions {
        maxima: settings.policy.maxima.limits,
        max_files_size: settings.policy.maxima.files_size,
        allow_private_callbacks: settings.policy.allows_private_callbacks(),
    };
    let style = ProgressStyle::with_template("{wide_bar} {human_pos}/{human_len}, {eta} left")?;
    let bar = ProgressBar::new(total).with_style(style);
    let imported =
        store.import(&source, options, |progress| bar.set_position(progress.rows_read()));
    let imported = imported.await;
    bar.finish_and_clear();
    store.close().await;
    imported.context("the import stopped; run it again to go on from there")
}

fn destination(settings: &Settings) -> String {
    match settings.database_url {
        Some(_) => "PostgreSQL".to_owned(),
        None => services::sqlite_file(settings).display().to_string(),
    }
}
