//! The worker with a judge that fails, panics or hangs as each request says. What a real judge can
//! be made to do is tested end to end, in `tests/reliability`.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use gavel_core::{
    Caller, InstalledLanguage, Kilobytes, LanguageId, Outcome, Problem, ProblemState, Request,
    TenantId, TestCase, Token, Verdict, VerificationLimits,
};
use gavel_judge::{Fault, Hooks, SandboxError};
use gavel_queue::Queue;
use gavel_store::{Batch, NewSubmission, Parts, Store};
use tempfile::TempDir;
use tokio::time::{sleep, timeout};

use crate::engine::Engine;
use crate::{Config, Shutdown, run_on};

const INSTALLED: LanguageId = LanguageId(46);

#[derive(Default)]
struct Scripted {
    /// The log gets `+source` when a run starts and `-source` when it ends.
    log: Mutex<Vec<String>>,
}

impl Scripted {
    fn note(&self, sign: char, source: &str) {
        self.log.lock().unwrap().push(format!("{sign}{source}"));
    }

    fn count(&self, entry: &str) -> usize {
        self.log.lock().unwrap().iter().filter(|logged| *logged == entry).count()
    }
}

impl Engine for Scripted {
    fn judge(&self, request: &Request, Hooks { cancel, .. }: &Hooks) -> Result<Outcome, Fault> {
        let source = std::str::from_utf8(request.program.source.as_deref().unwrap()).unwrap();
        self.note('+', source);
        let fault = Fault::NotInstalled("the toolchain is not installed on this worker".to_owned());
        match source {
            "fault" => return Err(fault),
            "fault twice" if self.count("+fault twice") <= 2 => return Err(fault),
            "panic" => panic!("as the test asked"),
            _ => std::thread::sleep(Duration::from_millis(100)),
        }
        while source.starts_with("hang") && !cancel.is_cancelled() {
            std::thread::sleep(Duration::from_millis(10));
        }
        self.note('-', source);
        if cancel.is_cancelled() {
            return Err(SandboxError::Cancelled.into());
        }
        Ok(Outcome::new(Verdict::Accepted))
    }

    fn verify(
        &self,
        _: &mut Problem,
        _: VerificationLimits,
        _: &Hooks,
    ) -> Result<ProblemState, Fault> {
        Err(Fault::WarmUp("out of order".to_owned()))
    }

    fn languages(&self) -> Vec<InstalledLanguage> {
        vec![InstalledLanguage::new(INSTALLED, None)]
    }

    fn memory(&self) -> Kilobytes {
        Kilobytes(1 << 20)
    }

    fn is_warm(&self) -> bool {
        true
    }

    fn sandbox(&self) -> &'static str {
        "none"
    }

    fn on_change(&self, _: Box<dyn Fn() + Send + Sync>) {}
}

struct Fixture {
    store: Store,
    engine: Arc<Scripted>,
    shutdown: Shutdown,
    folder: TempDir,
}

impl Fixture {
    async fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let store = Store::sqlite(&folder.path().join("gavel.db")).await.unwrap();
        Self { store, engine: Arc::default(), shutdown: Shutdown::default(), folder }
    }

    /// The job is stored but not queued, so the sweep finds every job in these tests.
    async fn submit(&self, language: LanguageId, source: &'static str) -> Token {
        self.accept("", Request::new(language, source)).await
    }

    async fn submit_with_cases(&self, caller: &str, source: &str, cases: usize) -> Token {
        let mut request = Request::new(INSTALLED, source.to_owned());
        request.tests.cases = vec![TestCase::default(); cases];
        self.accept(caller, request).await
    }

    async fn accept(&self, caller: &str, request: Request) -> Token {
        let token = Token::random();
        let batch = Batch {
            caller: Caller::new(TenantId::DEFAULT, caller),
            submissions: vec![NewSubmission {
                token,
                request,
                verbatim: Default::default(),
                filing: Default::default(),
                callback: None,
                keep_for: None,
            }],
            max_waiting: 100,
            max_per_caller: None,
            quota: Default::default(),
            idempotency: None,
        };
        self.store.accept(&batch).await.unwrap();
        token
    }

    /// Makes it look as if workers had died while running the job.
    async fn die_with(&self, token: Token, deaths: u32) {
        let worker = self.store.enlist().await.unwrap();
        for _ in 0..deaths {
            let claim = self.store.claim(token, &worker, Duration::ZERO).await.unwrap().unwrap();
            self.store.mark_alone(claim.lease).await.unwrap();
            self.store.expire_leases().await.unwrap();
        }
    }

    fn start(&self) {
        let (lease, language_patience) = (Duration::from_secs(3), Duration::from_secs(1));
        let defaults = Config::new(2, self.folder.path().join("cache"), |_| Vec::new());
        let config = Config { lease, language_patience, ..defaults };
        let (store, engine) = (self.store.clone(), Arc::clone(&self.engine));
        tokio::spawn(run_on(config, store, Queue::in_process(), engine, self.shutdown.clone()));
    }

    async fn outcome(&self, token: Token) -> Outcome {
        until(async || {
            self.store.get(TenantId::DEFAULT, token, Parts::NONE).await.unwrap()?.outcome().cloned()
        })
        .await
    }

    async fn logged(&self, entry: &str) {
        until(async || (self.engine.count(entry) > 0).then_some(())).await;
    }
}

async fn until<T>(look: impl AsyncFn() -> Option<T>) -> T {
    let keep_looking = async {
        loop {
            match look().await {
                Some(found) => return found,
                None => sleep(Duration::from_millis(20)).await,
            }
        }
    };
    timeout(Duration::from_secs(120), keep_looking).await.unwrap()
}

#[tokio::test]
async fn a_fault_is_tried_three_times_and_then_is_the_result_with_its_cause() {
    let fixture = Fixture::new().await;
    let passing = fixture.submit(INSTALLED, "fault twice").await;
    let lasting = fixture.submit(INSTALLED, "fault").await;
    let panicking = fixture.submit(INSTALLED, "panic").await;
    fixture.start();
    assert_eq!(fixture.outcome(passing).await.verdict, Verdict::Accepted);
    let cause = "the toolchain is not installed on this worker";
    assert_eq!(fixture.outcome(lasting).await, Outcome::internal_error(cause));
    assert_eq!(fixture.outcome(panicking).await, Outcome::internal_error("the judge panicked"));
    assert_eq!(["+fault twice", "+fault", "+panic"].map(|run| fixture.engine.count(run)), [3; 3]);
}

#[tokio::test]
async fn after_two_deaths_a_job_runs_alone_and_after_three_not_at_all() {
    let fixture = Fixture::new().await;
    fixture.submit(INSTALLED, "before").await;
    fixture.die_with(fixture.submit(INSTALLED, "suspect").await, 2).await;
    let guilty = fixture.submit(INSTALLED, "guilty").await;
    fixture.die_with(guilty, 3).await;
    let after = fixture.submit(INSTALLED, "after").await;
    fixture.start();

    assert_eq!(fixture.outcome(guilty).await.verdict, Verdict::InternalError);
    fixture.outcome(after).await;
    let expected = ["+before", "-before", "+suspect", "-suspect", "+after", "-after"];
    assert_eq!(*fixture.engine.log.lock().unwrap(), expected);
}

#[tokio::test]
async fn a_cancellation_whose_event_was_lost_still_stops_the_run() {
    let fixture = Fixture::new().await;
    let token = fixture.submit(INSTALLED, "hang").await;
    fixture.start();
    fixture.logged("+hang").await;
    fixture.store.cancel(token).await.unwrap();
    fixture.logged("-hang").await;
    assert_eq!(fixture.outcome(token).await, Outcome::cancelled());
}

#[tokio::test]
async fn a_job_in_a_language_that_nobody_has_does_not_wait_for_ever() {
    let fixture = Fixture::new().await;
    let token = fixture.submit(LanguageId(60), "stranded").await;
    fixture.start();
    let cause =
        "no worker has language 60 installed; where one runs, run `gavel languages install 60`";
    assert_eq!(fixture.outcome(token).await, Outcome::internal_error(cause));
    assert_eq!(fixture.engine.count("+stranded"), 0);
}

#[tokio::test]
async fn handing_back_counts_nothing_against_the_job() {
    let fixture = Fixture::new().await;
    let token = fixture.submit(INSTALLED, "hang").await;
    fixture.start();
    fixture.logged("+hang").await;
    let next = fixture.store.enlist().await.unwrap();
    fixture.shutdown.hand_back();
    let claim =
        until(async || fixture.store.claim(token, &next, Duration::MAX).await.unwrap()).await;
    assert_eq!((claim.deaths, claim.faults), (0, 0));
}

#[tokio::test]
async fn a_job_that_needs_more_memory_than_any_worker_has_does_not_wait_for_ever() {
    let (fixture, mut request) = (Fixture::new().await, Request::new(INSTALLED, "large"));
    request.limits.memory = Kilobytes(2 << 20);
    let token = fixture.accept("", request).await;
    fixture.start();
    let cause = fixture.outcome(token).await.message.unwrap();
    assert!(cause.contains("installed and 2097152 KB of memory for runs"), "{cause}");
    assert_eq!(fixture.engine.count("+large"), 0);
}

#[tokio::test]
async fn long_jobs_beyond_the_room_stay_queued_in_order_and_let_others_by() {
    let fixture = Fixture::new().await;
    let mut long = Vec::new();
    for source in ["hang 0", "hang 1", "hang 2", "hang 3"] {
        long.push(fixture.submit_with_cases("a", source, 30).await);
    }
    let mut others = Vec::new();
    for (caller, cases) in [("a", 0), ("a", 2), ("b", 30)] {
        others.push(fixture.submit_with_cases(caller, "short", cases).await);
    }
    fixture.start();
    for token in others {
        assert_eq!(fixture.outcome(token).await.verdict, Verdict::Accepted);
    }
    let starts = || ["+hang 0", "+hang 1", "+hang 2", "+hang 3"].map(|it| fixture.engine.count(it));
    assert_eq!(starts(), [1, 1, 0, 0]);

    fixture.store.cancel(long[0]).await.unwrap();
    fixture.logged("+hang 2").await;
    assert_eq!(starts(), [1, 1, 1, 0]);
    fixture.shutdown.hand_back();
    fixture.logged("-hang 1").await;
    fixture.logged("-hang 2").await;
}

#[tokio::test]
async fn a_worker_holds_long_jobs_of_four_callers_for_each_slot() {
    let fixture = Fixture::new().await;
    for caller in 0..10 {
        fixture.submit_with_cases(&caller.to_string(), "hang", 30).await;
    }
    let last = fixture.submit_with_cases("last", "short", 0).await;
    fixture.start();
    fixture.outcome(last).await;
    assert_eq!(fixture.engine.count("+hang"), 8);
    fixture.shutdown.hand_back();
    until(async || (fixture.engine.count("-hang") == 8).then_some(())).await;
}
