//! Shows an install's steps: on one moving line in a terminal, and otherwise a line for each.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{process, thread};

use anyhow::{Context, Result};
use gavel_languages::install::Observer;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::signals::Signals;

/// What a shell reports for a command that an interrupt ended.
const INTERRUPTED: i32 = 130;

pub struct Progress {
    line: ProgressBar,
    is_stopped: Arc<AtomicBool>,
}

impl Progress {
    /// From now on a first signal stops the work in good order, and a second ends the process.
    pub fn start() -> Result<Self> {
        let is_stopped = Arc::<AtomicBool>::default();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
        let mut signals =
            runtime.block_on(async { Signals::catch() }).context("cannot catch signals")?;
        let flag = Arc::clone(&is_stopped);
        thread::Builder::new().spawn(move || {
            runtime.block_on(signals.next());
            flag.store(true, Ordering::Relaxed);
            runtime.block_on(signals.next());
            process::exit(INTERRUPTED);
        })?;

        let style = ProgressStyle::with_template("{spinner} {elapsed:>3} {prefix}{wide_msg}")?;
        let line =
            ProgressBar::new_spinner().with_style(style).with_finish(ProgressFinish::AndClear);
        line.enable_steady_tick(Duration::from_millis(100));
        Ok(Self { line, is_stopped })
    }

    pub fn begin(&self, name: &str) {
        self.line.set_prefix(format!("{name}: "));
        self.line.set_message("");
        self.line.reset_elapsed();
    }

    /// A closed stream is no reason to stop installing.
    pub fn succeed(&self, report: &str) {
        let prefix = self.line.prefix();
        let _ = self.line.suspend(|| writeln!(io::stdout(), "{prefix}{report}"));
    }

    pub fn fail(&self, cause: &str) {
        let _ = self.line.suspend(|| writeln!(io::stderr(), "error: {cause}"));
    }
}

impl Observer for Progress {
    fn step(&self, step: &str) {
        self.detail(step);
        if self.line.is_hidden() {
            let _ = writeln!(io::stderr(), "{}{step}", self.line.prefix());
        }
    }

    fn detail(&self, detail: &str) {
        self.line.set_message(detail.to_owned());
    }

    fn is_stopped(&self) -> bool {
        self.is_stopped.load(Ordering::Relaxed)
    }
}
