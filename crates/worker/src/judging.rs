//! Runs the judge on a blocking thread, and reads for it what it needs from the store.

use std::io;
use std::sync::Arc;

use gavel_core::{Blob, Caller, Outcome, Request};
use gavel_judge::{Cancel, Fault, Hooks};
use gavel_store::{Error, Lease};
use tokio::runtime::Handle;

use crate::progress::Reporter;
use crate::retry::retry;
use crate::state::Worker;

pub(crate) struct Judging {
    worker: Arc<Worker>,
    cancel: Cancel,
    /// Nobody can follow a transient submission, so it has no reporter.
    reporter: Option<Reporter>,
    runtime: Handle,
}

impl Judging {
    pub fn start(worker: Arc<Worker>, lease: Lease, request: &Request, cancel: Cancel) -> Self {
        let reporter = (!lease.token.is_transient())
            .then(|| Reporter::start(Arc::clone(&worker), lease, request.limits.wall_time));
        Self { worker, cancel, reporter, runtime: Handle::current() }
    }

    pub fn run(self, caller: &Caller, mut request: Request) -> Result<Outcome, Fault> {
        let Worker { store, cache, engine, .. } = &*self.worker;
        if let Some(problem) = request.plan.problem() {
            request.tests = self.read(|| store.problem_tests(problem)).map_err(Fault::Data)?;
        }
        let open = |blob: Blob| {
            cache.open(blob, |start| self.read(|| store.blob_chunk(blob.digest, start)))
        };
        let hooks = Hooks {
            cancel: &self.cancel,
            caller: Some(caller),
            open: &open,
            on_case: &|_, case| self.reporter.iter().for_each(|it| it.case_finished(case)),
            console: None,
        };
        engine.judge(&request, &hooks)
    }

    /// Waits for the store through any outage, unless the job is stopped.
    fn read<T, F>(&self, query: impl Fn() -> F) -> io::Result<T>
    where
        F: Future<Output = Result<T, Error>>,
    {
        let unless_stopped = || async {
            if self.cancel.is_cancelled() {
                return Err(Error::Failed("the job was stopped".to_owned()));
            }
            query().await
        };
        self.runtime.block_on(retry(unless_stopped)).map_err(io::Error::other)
    }
}
