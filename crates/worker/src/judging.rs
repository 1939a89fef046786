//! The blocking part of an attempt: the judge, with what it needs of the store while it works.

use std::io;
use std::sync::Arc;

use gavel_core::{Amount, Blob, Outcome, Request, TestResults, Verdict};
use gavel_judge::{Cancel, Fault, Hooks};
use gavel_store::{Error, Lease};
use tokio::runtime::Handle;

use crate::progress::Reporter;
use crate::{Worker, retry};

pub(crate) struct Judging {
    worker: Arc<Worker>,
    cancel: Cancel,
    reporter: Reporter,
    runtime: Handle,
}

impl Judging {
    pub fn start(worker: Arc<Worker>, lease: Lease, cancel: Cancel) -> Self {
        let reporter = Reporter::start(Arc::clone(&worker), lease);
        Self { worker, cancel, reporter, runtime: Handle::current() }
    }

    pub fn run(self, mut request: Request) -> Result<Outcome, Fault> {
        let Worker { store, cache, engine, .. } = &*self.worker;
        if let Some(problem) = &request.options.problem {
            request.tests = self.ask(|| store.problem_tests(problem)).map_err(Fault::Data)?;
        }
        let open = |blob: Blob| {
            cache.open(blob, |start| self.ask(|| store.blob_chunk(blob.digest, start)))
        };
        let hooks = Hooks {
            cancel: &self.cancel,
            open: &open,
            on_case: &|_, case| self.reporter.case_finished(case),
            console: None,
        };
        let mut outcome = engine.judge(&request, &hooks)?;
        // A caller who sent a checker gets a score even when a build failed, and nothing ran.
        if request.tests.programs().next().is_some() && outcome.verdict != Verdict::InternalError {
            outcome.tests.get_or_insert_with(|| TestResults::of_one_run(Amount::ZERO));
        }
        Ok(outcome)
    }

    /// Waits for the store through any outage, unless the job is stopped.
    fn ask<T, F>(&self, question: impl Fn() -> F) -> io::Result<T>
    where
        F: Future<Output = Result<T, Error>>,
    {
        let unless_stopped = || async {
            if self.cancel.is_cancelled() {
                return Err(Error::Failed("the job was stopped".to_owned()));
            }
            question().await
        };
        self.runtime.block_on(retry(unless_stopped)).map_err(io::Error::other)
    }
}
