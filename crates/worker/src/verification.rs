//! Verifies the problems that have been uploaded.
//!
//! Each worker verifies one at a time in the background. A job whose problem is not verified waits
//! only for a worker that is at it or can run more of its solutions, and otherwise does it itself,
//! so waiting jobs cannot fill every worker and keep the verification out.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use gavel_core::{
    Blob, Caller, InstalledLanguage, LanguageId, Problem, ProblemState, Remark, TenantId,
    VerificationLimits,
};
use gavel_judge::{Cancel, Fault, Hooks};
use gavel_queue::{Event, Topic};
use gavel_store::{Error, VerificationLease, WaitingVerification};
use tokio::runtime::Handle;
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};

use crate::retry::{retry, retry_blocking};
use crate::state::Worker;

/// A problem is tried this many times before a fault makes it broken.
const MAX_TRIES: i64 = 3;
/// For this long, a problem is left to a worker that has the languages of all its solutions, even
/// if none is alive.
const PATIENCE: Duration = Duration::from_secs(10);

/// Returns once the worker is draining.
pub(crate) async fn run(worker: &Arc<Worker>) {
    let (draining, cancel) = (&worker.shutdown.draining, Cancel::new());
    let mut changes = worker.queue.subscribe(Topic::Problems);
    while !draining.is_cancelled() {
        let mut work = pin!(verify_one(worker, None, &cancel));
        let Some(done) = draining.run_until_cancelled(&mut work).await else {
            cancel.cancel();
            // If it cannot be handed back, its lease runs out.
            let _ = timeout(Duration::from_secs(1), work).await;
            return;
        };
        if !done
            .inspect_err(|error| tracing::warn!("cannot verify problems: {error}"))
            .unwrap_or(false)
        {
            draining.run_until_cancelled(timeout(worker.config.lease, changes.changed())).await;
        }
    }
}

/// Returns once the version is verified, or `cancel` is cancelled. It fails if nobody is at it and
/// this worker has lost a language that it takes, so that the job goes to another.
pub(crate) async fn wait_for(
    worker: &Arc<Worker>,
    version: &str,
    cancel: &Cancel,
) -> Result<(), Error> {
    let mut changes = worker.queue.subscribe(Topic::Problems);
    while !cancel.is_cancelled() && worker.store.is_verifying(version).await? {
        if !verify_one(worker, Some(version), cancel).await? {
            let _ = timeout(worker.config.heartbeat_interval(), changes.changed()).await;
        }
    }
    Ok(())
}

/// Tries the first waiting problem that suits this worker, and says whether there was one.
async fn verify_one(
    worker: &Arc<Worker>,
    only: Option<&str>,
    cancel: &Cancel,
) -> Result<bool, Error> {
    let Worker { store, engine, config, queue, .. } = &**worker;
    let waiting = store.waiting_verifications(only).await?;
    if waiting.is_empty() {
        return Ok(false);
    }
    let (installed, workers) = (engine.languages(), store.announcements().await?);
    for problem in waiting {
        let own = fitness(&problem, &installed);
        if own.is_none() && only.is_some() {
            return Err(Error::Failed(
                "this worker lacks the language of the problem's checker, interactor or grader"
                    .to_owned(),
            ));
        }
        let is_for_another = problem.is_current
            && workers.of_live_workers().any(|theirs| fitness(&problem, theirs) > own);
        if own.is_some()
            && !is_for_another
            && (has_all(&installed, &problem.wanted) || problem.waited > PATIENCE)
            && let Some(lease) = store.claim_verification(&problem.version, config.lease).await?
        {
            let cancel = cancel.child();
            tokio::select! {
                done = attempt(worker, &lease, &cancel) => done?,
                () = keep_lease(worker, &lease, &cancel) => {}
            }
            queue.announce(Event::Changed(Topic::Problems)).await;
            return Ok(true);
        }
    }
    Ok(false)
}

fn has_all(installed: &[InstalledLanguage], ids: &[LanguageId]) -> bool {
    ids.iter().all(|id| installed.iter().any(|it| it.id == *id))
}

/// In how many languages a worker can run the problem's solutions, if it can verify it at all.
fn fitness(problem: &WaitingVerification, installed: &[InstalledLanguage]) -> Option<usize> {
    let has_framework = |language: &&InstalledLanguage| {
        let framework = problem.framework.as_deref();
        framework.is_none_or(|name| language.frameworks_of(None).any(|it| it == name))
    };
    let usable =
        installed.iter().filter(|it| problem.wanted.contains(&it.id)).filter(has_framework);
    has_all(installed, &problem.needed).then(|| usable.count())
}

/// Returns, having stopped the work, once the lease is lost or the problem is gone.
async fn keep_lease(
    Worker { store, config, .. }: &Worker,
    lease: &VerificationLease,
    cancel: &Cancel,
) {
    loop {
        sleep(config.heartbeat_interval()).await;
        if matches!(store.renew_verification(lease, config.lease).await, Ok(false)) {
            return cancel.cancel();
        }
    }
}

async fn attempt(
    worker: &Arc<Worker>,
    lease: &VerificationLease,
    cancel: &Cancel,
) -> Result<(), Error> {
    let store = &worker.store;
    let (mut problem, limits) = retry(|| store.problem_to_verify(lease)).await?;
    let verified = match lease.tries {
        ..=MAX_TRIES => verify(worker, lease.tenant, problem.clone(), limits, cancel).await,
        _ => Err("the workers that tried it died".to_owned()),
    };
    let state = match verified {
        _ if cancel.is_cancelled() => return store.hand_back_verification(lease, false).await,
        Ok((completed, state)) => {
            problem = completed;
            state
        }
        Err(cause) if lease.tries < MAX_TRIES => {
            tracing::warn!(version = lease.version, "a problem will be verified again: {cause}");
            sleep(Duration::from_secs(1)).await;
            return store.hand_back_verification(lease, true).await;
        }
        Err(cause) => {
            ProblemState::Broken(Remark::with_detail("The problem could not be verified", cause))
        }
    };
    tracing::info!(version = lease.version, state = state.name(), "verified");
    retry(|| store.finish_verification(lease, &problem, &state)).await
}

async fn verify(
    worker: &Arc<Worker>,
    tenant: TenantId,
    mut problem: Problem,
    limits: VerificationLimits,
    cancel: &Cancel,
) -> Result<(Problem, ProblemState), String> {
    let (worker, cancel, runtime) = (Arc::clone(worker), cancel.clone(), Handle::current());
    let verified = spawn_blocking(move || {
        let Worker { store, cache, engine, activity, .. } = &*worker;
        let open = |blob: Blob| {
            cache.open((tenant, blob), |start| {
                retry_blocking(&runtime, &cancel, || store.blob_chunk(tenant, blob.digest, start))
            })
        };
        let hooks = Hooks {
            caller: Some(&Caller::new(tenant, "verification")),
            open: &open,
            on_cpu_time: &|time| activity.charge(tenant, time),
            ..Hooks::new(&cancel)
        };
        let state = engine.verify(&mut problem, limits, &hooks)?;
        Ok::<_, Fault>((problem, state))
    });
    verified.await.map_err(|_| "the judge panicked".to_owned())?.map_err(|fault| fault.to_string())
}

#[cfg(test)]
mod tests {
    use gavel_core::FrameworkOffer;

    use super::*;

    #[test]
    fn a_worker_is_the_fitter_the_more_solutions_it_can_run() {
        let language = |id: &u32| InstalledLanguage {
            id: LanguageId(*id),
            version: None,
            other_versions: Vec::new(),
            libraries: Vec::new(),
            frameworks: Vec::from_iter((*id == 2).then(|| FrameworkOffer::new("jest", None))),
        };
        let workers = [&[2, 3][..], &[1], &[1, 3, 4], &[1, 2, 3]];
        let workers = workers.map(|ids| Vec::from_iter(ids.iter().map(language)));
        for (framework, expected) in [
            (None, [None, Some(0), Some(1), Some(2)]),
            (Some("jest".to_owned()), [None, Some(0), Some(0), Some(1)]),
        ] {
            let problem = WaitingVerification {
                version: String::new(),
                needed: vec![LanguageId(1)],
                wanted: vec![LanguageId(2), LanguageId(3)],
                framework,
                waited: Duration::ZERO,
                is_current: true,
            };
            assert_eq!(workers.each_ref().map(|it| fitness(&problem, it)), expected);
        }
    }
}
