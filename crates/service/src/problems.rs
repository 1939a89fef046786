//! Stored problems, which anyone may submit to and only an authorized caller may change.

use std::path::PathBuf;

use gavel_core::{Blob, Problem};
use gavel_store::StoredProblem;

use crate::error::{Error, Result};
use crate::principal::Principal;
use crate::service::Service;

impl Service {
    pub async fn problem(&self, id: &str) -> Result<Option<StoredProblem>> {
        Ok(self.store.problems(&[id.to_owned()]).await?.pop())
    }

    /// The problems with these ids, with the limits that their submissions get.
    ///
    /// The default output limit may be too small for a problem that was stored under another default.
    /// Only a problem with much data can be such, so only its tests are read.
    pub async fn problems_for_submissions(&self, ids: &[String]) -> Result<Vec<StoredProblem>> {
        let mut problems = self.store.problems(ids).await?;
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
        problem: &Problem,
        file_of: impl Fn(Blob) -> PathBuf,
    ) -> Result<(StoredProblem, bool)> {
        self.policy.check_may_change(principal)?;
        (self.policy.check_problem_limits(&problem.limits))
            .map_err(|(name, complaint)| Error::Violation(format!("{name} {complaint}")))?;
        let (stored, replaced) = self.store.put_problem(id, problem, file_of).await?;
        tracing::info!(problem = stored.id, version = stored.version, "stored");
        Ok((stored, replaced))
    }

    /// Gives the problem as it was, if there was one.
    pub async fn delete_problem(
        &self,
        principal: &Principal,
        id: &str,
    ) -> Result<Option<StoredProblem>> {
        self.policy.check_may_change(principal)?;
        let problem = self.problem(id).await?;
        if problem.is_none() || !self.store.delete_problem(id).await? {
            return Ok(None);
        }
        tracing::info!(problem = id, "deleted");
        Ok(problem)
    }
}
