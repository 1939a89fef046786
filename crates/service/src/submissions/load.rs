//! Loads submissions within the memory budget.
//!
//! A read begins with the store's preview, which has the small submissions whole. Larger ones are
//! read again once their memory is reserved, a group at a time.

use std::sync::Arc;

use gavel_core::{Disclosure, Submission, TenantId, Token};
use gavel_store::{Parts, Preview};

use crate::error::Result;
use crate::memory::Reservation;
use crate::service::Service;

/// Roughly the memory of a submission or of a case's result, apart from its texts.
pub(super) const ROW_BYTES: usize = 2 << 10;
/// Submissions are loaded together up to this size. A larger one is a group by itself.
const GROUP_BYTES: usize = 4 << 20;
/// While a text is read, the database's driver holds copies of it.
const COPIES_WHILE_LOADING: usize = 4;
/// A reply is written a chunk at a time, and escapes make a chunk up to six times as long.
const ESCAPED: usize = 6;
const LARGEST_CHUNK: usize = 320 << 10;

/// Something from the store, with the reservation that must live until it has been sent.
pub struct Loaded<T> {
    pub value: T,
    pub memory: Reservation,
}

/// Submissions in a given order, of which only one group is in memory at a time.
pub struct Groups {
    service: Arc<Service>,
    tenant: TenantId,
    parts: Parts,
    disclosure: Disclosure,
    tokens: Vec<Token>,
    /// The memory that each submission needed when it was first seen.
    weights: Vec<usize>,
    /// The preview that the first group starts from.
    first: Option<Vec<Option<Preview>>>,
    position: usize,
    memory: Reservation,
}

impl Groups {
    /// Reserves room for the largest group, so that a reply that has begun can go on.
    pub(super) async fn new(
        service: Arc<Service>,
        tenant: TenantId,
        tokens: Vec<Token>,
        mut found: Vec<Option<Preview>>,
        (parts, disclosure): (Parts, Disclosure),
    ) -> Result<Self> {
        let weights = Vec::from_iter(found.iter().map(weight));
        let mut memory = service.memory.reservation();
        if group_length(&weights) < weights.len() {
            found.iter_mut().flatten().for_each(|it| it.submission = None);
            keep(&mut memory, weights.iter().copied().fold(GROUP_BYTES, usize::max)).await?;
        }
        let first = Some(found);
        Ok(Self { service, tenant, parts, disclosure, tokens, weights, first, position: 0, memory })
    }

    /// The next submissions, with `None` for each that does not exist. The caller must have dropped
    /// the group before.
    pub async fn next(&mut self) -> Result<Vec<Option<Submission>>> {
        let length = group_length(&self.weights[self.position..]);
        let tokens = &self.tokens[self.position..][..length];
        let mut found = match self.first.take() {
            Some(found) => found,
            None => self.service.store.preview(self.tenant, tokens, self.parts).await?,
        };
        found.truncate(length);
        let group =
            self.service.load(self.tenant, tokens, found, self.parts, &mut self.memory).await?;
        self.position += group.len();
        Ok(group.into_iter().map(|it| Some(it?.disclosed(self.disclosure).into_owned())).collect())
    }

    pub fn is_at_end(&self) -> bool {
        self.position == self.tokens.len()
    }

    pub fn rewind(&mut self) {
        self.position = 0;
    }

    /// The reservation that covers the last group.
    pub fn into_memory(self) -> Reservation {
        self.memory
    }
}

impl Service {
    /// Loads one submission from its preview, if it is still there.
    pub(super) async fn load_one(
        &self,
        tenant: TenantId,
        found: Option<Preview>,
        parts: Parts,
    ) -> Result<Option<Loaded<Submission>>> {
        let Some(found) = found else { return Ok(None) };
        let mut memory = self.memory.reservation();
        let mut group =
            self.load(tenant, &[found.token], vec![Some(found)], parts, &mut memory).await?;
        Ok(group.pop().flatten().map(|value| Loaded { value, memory }))
    }

    /// Loads the first group of the previewed submissions, and has `memory` cover it.
    async fn load(
        &self,
        tenant: TenantId,
        tokens: &[Token],
        mut found: Vec<Option<Preview>>,
        parts: Parts,
        memory: &mut Reservation,
    ) -> Result<Vec<Option<Submission>>> {
        // This goes round again if a submission has finished, and so grown, since it was measured.
        loop {
            let weights = Vec::from_iter(found.iter().map(weight));
            let length = group_length(&weights);
            found.truncate(length);
            let bytes = weights[..length].iter().sum();
            if found.iter().flatten().all(|it| it.submission.is_some())
                && memory.try_keep(with_room_to_send(bytes)).is_ok()
            {
                return Ok(found.into_iter().map(|it| Some(*it?.submission?)).collect());
            }
            let largest = found.drain(..).flatten().map(|it| it.size).max().unwrap_or(0);
            let reading = self.store.preview_up_to(tenant, &tokens[..length], parts, largest);
            found = read_within(memory, bytes, Box::pin(reading)).await?;
        }
    }
}

/// Reserves the memory for what `reading` gives, which is about `bytes`, and only then awaits it.
pub(super) async fn read_within<T>(
    memory: &mut Reservation,
    bytes: usize,
    reading: impl Future<Output = Result<T, gavel_store::Error>>,
) -> Result<T> {
    keep(memory, bytes).await?;
    let kept = memory.bytes();
    memory.work(bytes.saturating_mul(COPIES_WHILE_LOADING)).await?;
    let read = reading.await;
    memory.shrink_to(kept);
    Ok(read?)
}

async fn keep(memory: &mut Reservation, bytes: usize) -> Result<()> {
    memory.keep(with_room_to_send(bytes), bytes.saturating_mul(COPIES_WHILE_LOADING)).await
}

fn with_room_to_send(bytes: usize) -> usize {
    bytes + bytes.saturating_mul(ESCAPED).min(LARGEST_CHUNK)
}

/// The memory that a submission takes once it is loaded.
fn weight(found: &Option<Preview>) -> usize {
    let results = |it: &Preview| if it.is_finished { it.most_results } else { 0 };
    found.as_ref().map_or(0, |it| it.size + ROW_BYTES * (1 + results(it)))
}

/// The number of submissions at the start that make one group.
fn group_length(weights: &[usize]) -> usize {
    let mut bytes = 0;
    let fitting = weights.iter().take_while(|weight| {
        bytes += **weight;
        bytes <= GROUP_BYTES
    });
    fitting.count().max(1).min(weights.len())
}
