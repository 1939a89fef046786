//! The server's half of a live run: a job like any other, and a line to its worker.

use std::sync::Arc;

use gavel_core::{LiveEvent, LiveInput, Request, State, TenantId, Token, Verdict};
use gavel_queue::{Line, Receiver, Sender, Watch};
use gavel_store::Parts;

use crate::error::{Error, Result};
use crate::principal::Principal;
use crate::service::Service;

/// A run that its owner must [end](Self::end). If it is only dropped, the sweep deletes it later.
pub struct LiveRun {
    service: Arc<Service>,
    tenant: TenantId,
    token: Token,
    events: Receiver<LiveEvent>,
    /// This watch makes a draining process still run the job.
    _awaited: Watch,
    has_begun: bool,
    is_over: bool,
}

impl LiveRun {
    /// Admits and queues a request whose plan is live.
    pub async fn start(
        service: Arc<Service>,
        principal: &Principal,
        request: Request,
    ) -> Result<(Self, Sender<LiveInput>)> {
        let new = service.new_run(principal, request).await?;
        let token = new.token;
        let line = service.queue.open_line(token).await.map_err(|error| {
            tracing::warn!(%token, %error, "cannot start a live run");
            Error::unavailable("the queue is unavailable")
        });
        let Line { sender, receiver: events } = line?;
        let _awaited = service.queue.watch(&[token]);
        service.admit_provisionally(principal, new, None).await?;
        let tenant = principal.tenant().id;
        Ok((
            Self { service, tenant, token, events, _awaited, has_begun: false, is_over: false },
            sender,
        ))
    }

    /// Waits for the next event. There is none after the [last](LiveEvent::is_last).
    pub async fn next(&mut self) -> LiveEvent {
        let failed = |cause: &str| LiveEvent::Failed(cause.to_owned());
        let event = tokio::select! {
            biased;
            () = self.service.stopper.hurrying.cancelled() => failed("the server is stopping"),
            event = self.events.receive() => {
                event.unwrap_or_else(|| failed("the run's worker, or the queue, was lost"))
            }
            cause = never_began(&self.service, self.tenant, self.token), if !self.has_begun => failed(&cause),
        };
        self.note(event)
    }

    /// An event that has already arrived.
    pub fn try_next(&mut self) -> Option<LiveEvent> {
        self.events.try_receive().map(|event| self.note(event))
    }

    /// Stops the run if it still goes on, and deletes it.
    pub async fn end(self) {
        drop(self.events);
        self.service.discard(self.token, self.is_over).await;
    }

    fn note(&mut self, event: LiveEvent) -> LiveEvent {
        self.has_begun = true;
        self.is_over |= event.is_last() && !matches!(event, LiveEvent::Failed(_));
        event
    }
}

/// Until a worker is on the line, only the store can say that none will be.
async fn never_began(service: &Service, tenant: TenantId, token: Token) -> String {
    let found = match service.preview_when_finished(tenant, &[token], Parts::NONE).await {
        Ok(mut found) => found.pop().flatten(),
        Err(error) => return error.to_string(),
    };
    match found.and_then(|preview| Some(preview.submission?.state)) {
        Some(State::Finished(outcome)) => match outcome.verdict {
            Verdict::InternalError | Verdict::Cancelled => outcome.message.unwrap_or_default(),
            // It was quick, and its events are on their way.
            _ => std::future::pending().await,
        },
        _ => "no worker began the run within MAX_WAIT_TIME".to_owned(),
    }
}
