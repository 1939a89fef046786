//! Runs the judge on a blocking thread, and reads for it what it needs from the store.

use std::io;
use std::sync::Arc;

use gavel_core::{
    Blob, Caller, Limits, Outcome, ProblemState, ProblemVersion, Request, TestResults, Token,
    Verdict,
};
use gavel_judge::{Cancel, Fault, Hooks};
use gavel_store::{Error, Lease};
use tokio::runtime::Handle;

use crate::progress::Reporter;
use crate::retry::retry_blocking;
use crate::state::Worker;
use crate::verification;

pub(crate) struct Judging {
    worker: Arc<Worker>,
    token: Token,
    cancel: Cancel,
    /// Nobody can follow a transient submission, so it has no reporter.
    reporter: Option<Reporter>,
    runtime: Handle,
}

impl Judging {
    pub fn start(worker: Arc<Worker>, lease: Lease, request: &Request, cancel: Cancel) -> Self {
        let reporter = (!lease.token.is_transient())
            .then(|| Reporter::start(Arc::clone(&worker), lease, request.limits.wall_time));
        Self { worker, token: lease.token, cancel, reporter, runtime: Handle::current() }
    }

    pub fn run(self, caller: &Caller, mut request: Request) -> Result<Outcome, Fault> {
        let Worker { store, cache, engine, activity, .. } = &*self.worker;
        if let Some(problem) = request.plan.problem().cloned()
            && let ProblemState::Broken(remark) =
                self.load(&problem, &mut request).map_err(Fault::Data)?
        {
            let (tests, _) = TestResults::graded(&request.tests, Vec::new(), &mut |_, _| None);
            let (message, tests) = (Some(remark.text), Some(tests));
            return Ok(Outcome { message, tests, ..Outcome::new(Verdict::JudgeError) });
        }
        let open = |blob: Blob| {
            let tenant = caller.tenant;
            cache.open((tenant, blob), |start| {
                self.read(|| store.blob_chunk(tenant, blob.digest, start))
            })
        };
        let hooks = Hooks {
            cancel: &self.cancel,
            caller: Some(caller),
            open: &open,
            on_case: &|_, case| self.reporter.iter().for_each(|it| it.case_finished(case)),
            on_cpu_time: &|time| activity.charge(caller.tenant, time),
            console: None,
        };
        engine.judge(&request, &hooks)
    }

    /// Puts the problem's tests in the request once it is verified, and its time limit if that is new.
    fn load(&self, problem: &ProblemVersion, request: &mut Request) -> io::Result<ProblemState> {
        let store = &self.worker.store;
        let summary = loop {
            let summary;
            (summary, request.tests) = self.read(|| store.problem_version(&problem.version))?;
            if !summary.state.is_verifying() {
                break summary;
            }
            self.read(|| verification::wait_for(&self.worker, &problem.version, &self.cancel))?;
        };
        if let Some(factor) = problem.pending_time_factor {
            let Limits { cpu_time, wall_time, .. } = &mut request.limits;
            let derived = summary.limits.slowed(factor, *cpu_time).over(Limits::DEFAULT);
            (*cpu_time, *wall_time) =
                (derived.cpu_time.min(*cpu_time), derived.wall_time.min(*wall_time));
            self.read(|| store.set_limits(self.token, &request.limits))?;
        }
        Ok(summary.state)
    }

    /// Waits for the store through any outage, unless the job is stopped.
    fn read<T, F>(&self, query: impl Fn() -> F) -> io::Result<T>
    where
        F: Future<Output = Result<T, Error>>,
    {
        retry_blocking(&self.runtime, &self.cancel, query)
    }
}
