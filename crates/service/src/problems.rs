//! Stored problems, which anyone in their tenant may submit to and only an authorized caller may change.

use std::path::PathBuf;
use std::time::Duration;

use gavel_core::{Blob, Problem, Tests};
use gavel_queue::{Event, Topic};
use gavel_store::{StoredProblem, Verification};
use tokio::time::{sleep_until, timeout};

use crate::error::{Error, Result};
use crate::policy::Feature;
use crate::principal::Principal;
use crate::service::Service;

/// A waiter reads the store this often, in case an event was lost.
const RECHECK: Duration = Duration::from_secs(5);

impl Service {
    pub async fn problem(&self, reader: &Principal, id: &str) -> Result<Option<StoredProblem>> {
        Ok(self.store.problems(reader.tenant().id, &[id.to_owned()]).await?.pop())
    }

    /// A page of the tenant's problems in the order of their ids, and the number on all pages.
    pub async fn list_problems(
        &self,
        reader: &Principal,
        offset: u64,
        limit: u32,
    ) -> Result<(Vec<StoredProblem>, u64)> {
        self.policy.authorize(reader)?;
        Ok(self.store.list_problems(reader.tenant().id, offset, limit).await?)
    }

    /// The problem once it is verified, or as it is when the longest wait is over.
    pub async fn verified_problem(
        &self,
        reader: &Principal,
        id: &str,
    ) -> Result<Option<StoredProblem>> {
        self.policy.require(Feature::Wait)?;
        let (mut changes, deadline) = (self.queue.subscribe(Topic::Problems), self.wait_deadline());
        loop {
            let problem = self.problem(reader, id).await?;
            if !problem.as_ref().is_some_and(|it| it.summary.state.is_verifying()) {
                return Ok(problem);
            }
            tokio::select! {
                _ = timeout(RECHECK, changes.changed()) => {}
                () = sleep_until(deadline) => return Ok(problem),
                () = self.stopper.hurrying.cancelled() => return Ok(problem),
            }
        }
    }

    /// The tests of a problem, which are secret.
    pub async fn problem_tests(&self, problem: &StoredProblem) -> Result<Tests> {
        Ok(self.store.problem_tests(&problem.reference()).await?)
    }

    /// The problems with these ids, with the limits that their submissions get.
    ///
    /// The default output limit may be too small for a problem that was stored under another default.
    /// Only a problem with much data can be such, so only its tests are read.
    pub async fn problems_for_submissions(
        &self,
        reader: &Principal,
        ids: &[String],
    ) -> Result<Vec<StoredProblem>> {
        let mut problems = self.store.problems(reader.tenant().id, ids).await?;
        let default = self.policy.defaults.limits.file_size;
        for problem in &mut problems {
            let (limits, size) = (problem.summary.limits, problem.summary.bytes);
            if limits.file_size.is_none() && size > default.bytes() / 2 {
                let tests = self.store.problem_tests(&problem.reference()).await?;
                problem.summary.limits = self.policy.with_room_for_output(limits, &tests);
            }
        }
        Ok(problems)
    }

    /// Stores a problem whose data is in the files that `file_of` names. Says whether it replaced one.
    pub async fn put_problem(
        &self,
        principal: &Principal,
        id: &str,
        mut problem: Problem,
        file_of: impl Fn(Blob) -> PathBuf,
    ) -> Result<(StoredProblem, bool)> {
        self.policy.check_may_change(principal)?;
        (self.policy.check_problem_limits(&problem))
            .map_err(|(name, complaint)| Error::Violation(format!("{name} {complaint}")))?;
        let limits = self.policy.verification_limits();
        if problem.pending_timing().is_some() && problem.solutions.is_empty() {
            problem.fall_back_on(limits.defaults.cpu_time);
        }
        let available = self.languages.recent().await?;
        let used = problem.solutions.iter().filter_map(|it| available.catalogue.get(it.language));
        let mut languages =
            Vec::from_iter(used.filter(|it| available.is_installed(it)).map(|it| it.id()));
        languages.sort_unstable();
        languages.dedup();
        let verification = problem.needs_verifying().then_some(Verification { limits, languages });
        if verification.is_some() {
            self.usage_within_quota(principal).await?;
        }
        let tenant = principal.tenant();
        let (stored, replaced) =
            self.store.put_problem(tenant.id, id, &problem, verification.as_ref(), file_of).await?;
        self.queue.announce(Event::Changed(Topic::Problems)).await;
        tracing::info!(tenant = %tenant.name, problem = stored.id, version = stored.version, "stored");
        Ok((stored, replaced))
    }

    /// Gives the problem as it was, if there was one.
    pub async fn delete_problem(
        &self,
        principal: &Principal,
        id: &str,
    ) -> Result<Option<StoredProblem>> {
        self.policy.check_may_change(principal)?;
        let problem = self.problem(principal, id).await?;
        if problem.is_none() || !self.store.delete_problem(principal.tenant().id, id).await? {
            return Ok(None);
        }
        tracing::info!(tenant = %principal.tenant().name, problem = id, "deleted");
        Ok(problem)
    }
}
