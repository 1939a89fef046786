//! Judges the submissions to a problem again, on its current version.
//!
//! Each rejudge is a submission like any other, and is on disk before its token is told. So nothing
//! remembers a rejudge as a whole, and asking again after a lost reply adds only what is not queued.

use std::sync::Arc;
use std::time::Duration;

use gavel_core::{
    Caller, Disclosure, LanguageTerms, Plan, ProblemState, Request, Submission, Token,
};
use gavel_store::{Attempt, Batch, Filter, NewSubmission, Parts, Quota, StoredProblem};

use super::read::Selection;
use crate::error::{Error, Result, run_detached};
use crate::languages::AvailableLanguages;
use crate::policy::Draft;
use crate::principal::Principal;
use crate::service::Service;

/// The most rejudges that a tenant may have unfinished. Each sweep reads every waiting job.
pub const MAX_REJUDGES: u32 = 50_000;
/// This many are stored in one commit, so that new submissions get in between.
const STEP: usize = 100;
const RETRY_AFTER: Duration = Duration::from_secs(60);
/// If a server dies while it queues a rejudge, the tenant's next one is refused for this long.
const LEASE: Duration = Duration::from_secs(60);
const RETRY_WHILE_LEASED: Duration = Duration::from_secs(5);
const PROGRAMS: Selection = Selection {
    parts: Parts { source: true, archive: true, extras: true, ..Parts::NONE },
    disclosure: Disclosure::Verdicts,
};

#[derive(Default)]
pub struct Rejudged {
    /// Each new token, with that of its original.
    pub submissions: Vec<(Token, Token)>,
    /// The originals that the problem or the server would not take now, each with the reason.
    pub skipped: Vec<(Token, String)>,
}

struct Rejudge {
    service: Arc<Service>,
    principal: Principal,
    id: String,
    callback_url: Option<String>,
    done: Rejudged,
}

impl Service {
    /// Gives `None` if there is no such problem. Each result is sent to `callback_url`, and not to
    /// the callback of its original, whose receiver may take it for a new submission.
    pub async fn rejudge(
        self: &Arc<Self>,
        principal: &Principal,
        id: &str,
        filter: &Filter,
        callback_url: Option<String>,
    ) -> Result<Option<Rejudged>> {
        self.policy.check_may_change(principal)?;
        let Some(problem) = self.problem(principal, id).await? else { return Ok(None) };
        if let ProblemState::Broken(remark) = &problem.summary.state {
            return Err(Error::Violation(format!("the problem is broken: {}", remark.text)));
        }
        let (service, principal, done) = (self.clone(), principal.clone(), Rejudged::default());
        let mut rejudge =
            Rejudge { service, principal, id: problem.id.clone(), callback_url, done };
        let filter = filter.clone();
        run_detached(async move {
            let (store, tenant) = (rejudge.service.store.clone(), rejudge.principal.tenant().id);
            if !store.take_rejudge_lease(tenant, LEASE).await? {
                let cause = "another rejudge of this tenant is being queued".to_owned();
                return Err(Error::OverQuota { cause, retry_after: RETRY_WHILE_LEASED });
            }
            let queued = rejudge.queue_all(&problem, &filter).await;
            // The lease runs out by itself, so a failure to release it spoils nothing.
            store.release_rejudge_lease(tenant).await.ok();
            queued.map(|()| Some(rejudge.done))
        })
        .await?
    }
}

impl Rejudge {
    async fn queue_all(&mut self, problem: &StoredProblem, filter: &Filter) -> Result<()> {
        let (service, tenant) = (self.service.clone(), self.principal.tenant().id);
        let attempts = service.store.attempts((tenant, problem), filter, MAX_REJUDGES + 1).await?;
        if attempts.len() > MAX_REJUDGES as usize {
            return Err(Error::Violation(format!(
                "more than {MAX_REJUDGES} submissions match; rejudge them in parts, with filters"
            )));
        }
        let added = attempts.iter().filter(|it| it.pending_rejudge().is_none()).count() as u64;
        let unfinished = service.usage_within_quota(&self.principal).await?.unfinished_rejudges;
        if unfinished + added > MAX_REJUDGES.into() {
            let cause = format!("a tenant may have {MAX_REJUDGES} unfinished rejudges");
            return Err(Error::OverQuota { cause, retry_after: RETRY_AFTER });
        }

        for step in attempts.chunks(STEP) {
            service.store.renew_rejudge_lease(tenant, LEASE).await?;
            self.take_step(step).await?;
        }
        let (tenant, count) = (&self.principal.tenant().name, self.done.submissions.len());
        tracing::info!(%tenant, problem = self.id, count, "rejudging");
        Ok(())
    }

    async fn take_step(&mut self, attempts: &[Attempt]) -> Result<()> {
        let tokens = attempts.iter().map(|attempt| attempt.token).collect();
        let mut groups = self.service.get_many(&self.principal, tokens, PROGRAMS, false).await?;
        let mut attempts = attempts.iter();
        while !groups.is_at_end() {
            let group = groups.next().await?.into_iter().zip(&mut attempts);
            self.submit(group.filter_map(|(found, it)| Some((found?, *it))).collect()).await?;
        }
        Ok(())
    }

    async fn submit(&mut self, group: Vec<(Submission, Attempt)>) -> Result<()> {
        let Self { service, principal, .. } = self;
        // A version is kept only briefly once it has been replaced, so it is looked up each time.
        let ids = std::slice::from_ref(&self.id);
        let problem = service.problems_for_submissions(principal, ids).await?.pop();
        let gone = || Error::Violation("the problem was deleted during the rejudge".to_owned());
        let (problem, languages) = (problem.ok_or_else(gone)?, service.languages.recent().await?);

        let (mut submissions, mut copied) = (Vec::new(), Vec::new());
        for (old, attempt) in group {
            let original = attempt.original(old.rejudge_of.unwrap_or(old.token));
            if let Some(pending) = attempt.pending_rejudge() {
                self.done.submissions.push((pending, original.token));
                continue;
            }
            match self.approve(old, &problem, &languages).await {
                Ok(mut new) => {
                    new.filing.original = Some(original);
                    self.done.submissions.push((new.token, original.token));
                    copied.push((attempt.token, new.token));
                    submissions.push(new);
                }
                Err(Error::Violation(reason)) => self.done.skipped.push((original.token, reason)),
                Err(error) => return Err(error),
            }
        }
        if submissions.is_empty() {
            return Ok(());
        }
        // The quotas were checked for the whole rejudge, which they must not cut short.
        let batch = Batch {
            caller: Caller::for_rejudges(self.principal.tenant().id),
            submissions,
            max_waiting: u64::MAX,
            max_per_caller: None,
            quota: Quota::default(),
            idempotency: None,
        };
        let admission = self.service.store.accept(&batch).await?;
        let late = self.service.store.delete_late_copies(batch.caller.tenant, &copied).await?;
        self.done.submissions.retain(|(token, _)| !late.contains(token));
        self.service.enqueue(&self.principal, &batch, admission).await.map(drop)
    }

    /// The limits are those of a new submission that states none, so that a mended one applies.
    async fn approve(
        &self,
        Submission { request: old, mut verbatim, labels, .. }: Submission,
        problem: &StoredProblem,
        languages: &AvailableLanguages,
    ) -> Result<NewSubmission> {
        let (policy, summary, program) = (&self.service.policy, &problem.summary, old.program);
        let refuse = |complaint: String| Error::Violation(format!("its language: {complaint}"));
        let language = languages.catalogue.get(program.language);
        let language = language.ok_or_else(|| refuse("no longer exists".to_owned()))?;
        languages.check(language).map_err(refuse)?;
        let terms = LanguageTerms::among(&summary.terms.languages, language.main_id());
        let terms = terms.ok_or_else(|| refuse("is not allowed in this problem".to_owned()))?;
        if summary.function.is_some() {
            language.harness().map_err(refuse)?;
        }
        if let Some(name) = &summary.framework {
            languages
                .check_framework(language, program.version.as_deref(), name)
                .map_err(refuse)?;
        }

        let (set, version) = policy.under_problem(problem, terms.time_factor);
        let mut limits = policy.solution_maxima(set, false);
        limits.memory =
            set.memory.unwrap_or(limits.memory.min(languages.most_memory(language.id())));
        limits.stack = set.stack.unwrap_or(limits.memory);
        verbatim.retain(|name, _| !name.ends_with("_limit"));
        let plan = Plan::Problem { version, stop_on_failure: old.plan.stops_on_failure() };
        let draft = Draft {
            request: Request { plan, run: old.run, limits, ..policy.request(program) },
            problem_limits: set,
            callback_url: self.callback_url.clone(),
            verbatim,
            labels,
            keep: true,
        };
        self.service.new_submission(&self.principal, draft).await
    }
}
