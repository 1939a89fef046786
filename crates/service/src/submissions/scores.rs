//! A problem's best score for each value of a label.

use std::sync::Arc;

use gavel_core::TenantId;
use gavel_store::{Filter, Score};

use crate::error::Result;
use crate::memory::Reservation;
use crate::principal::Principal;
use crate::service::Service;

/// Each step reads all of the problem's submissions again, so a step is large.
const STEP: u32 = 10_000;
/// Roughly the memory of a score with the longest value, as a row and as the text of a reply.
const SCORE_BYTES: usize = 2 << 10;

/// The scores in the order of their values, of which one step is in memory at a time.
pub struct Scores {
    service: Arc<Service>,
    problem: (TenantId, String),
    filter: Filter,
    by: String,
    /// The step that has been read and not yet given.
    ready: Vec<Score>,
    /// The last value that was read, if more may follow it.
    last: Option<String>,
    memory: Reservation,
}

impl Service {
    /// Gives `None` if there is no such problem.
    pub async fn scores(
        self: &Arc<Self>,
        reader: &Principal,
        id: &str,
        by: String,
        filter: Filter,
    ) -> Result<Option<Scores>> {
        self.policy.authorize(reader)?;
        let Some(problem) = self.problem(reader, id).await? else { return Ok(None) };
        let (service, memory) = (self.clone(), self.memory.reservation());
        let problem = (reader.tenant().id, problem.id);
        let mut scores =
            Scores { service, problem, filter, by, ready: Vec::new(), last: None, memory };
        scores.read().await?;
        Ok(Some(scores))
    }
}

impl Scores {
    /// The next scores, or `None` after the last. The caller must have dropped those before.
    pub async fn next(&mut self) -> Result<Option<Vec<Score>>> {
        if self.ready.is_empty() && self.last.is_some() {
            self.read().await?;
        }
        Ok(Some(std::mem::take(&mut self.ready)).filter(|step| !step.is_empty()))
    }

    async fn read(&mut self) -> Result<()> {
        let Self { service, problem: (tenant, id), filter, by, last, memory, .. } = self;
        let most = STEP as usize * SCORE_BYTES;
        memory.keep(most, most).await?;
        self.ready = service.store.scores((*tenant, id), filter, by, last.as_deref(), STEP).await?;
        memory.shrink_to(self.ready.len() * SCORE_BYTES);
        *last = self.ready.get(STEP as usize - 1).map(|score| score.value.clone());
        Ok(())
    }
}
