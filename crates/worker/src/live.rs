//! A live run is tried once, and lasts for as long as its server stays connected.

use std::future::pending;
use std::io::PipeWriter;
use std::sync::Arc;

use gavel_core::{Caller, Live, LiveEvent, LiveInput, Outcome, Request, Verdict};
use gavel_judge::{Cancel, Console, Hooks};
use gavel_queue::{Line, Receiver, Sender};
use gavel_store::Claim;
use tokio::io::{AsyncWriteExt, DuplexStream, copy, duplex};
use tokio::net::unix::pipe;
use tokio::runtime::Handle;
use tokio::sync::OwnedSemaphorePermit;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use crate::attempt::finish;
use crate::room::Place;
use crate::running::RunningJob;
use crate::state::Worker;

/// This much unread input is buffered, so that a signal which was sent after it still arrives.
const UNREAD_INPUT_BYTES: usize = 1 << 20;

pub(crate) struct LiveRun {
    pub worker: Arc<Worker>,
    pub job: RunningJob,
}

impl LiveRun {
    pub async fn run(self, claim: Claim, place: Place, permit: OwnedSemaphorePermit) {
        let Claim { lease, ticket, waited, request, .. } = claim;
        let joined = match request {
            Ok(request) if lease.attempt == 1 => {
                gavel_metrics::waited(waited);
                let line = self.worker.queue.join_line(lease.token).await;
                line.map(|line| (request, line)).map_err(|error| error.to_string())
            }
            _ => Err("the run's worker was lost".to_owned()),
        };
        let (outcome, line) = match joined {
            Ok((request, Line { sender, mut receiver })) => {
                let sender = Arc::new(sender);
                let caller = ticket.caller.clone();
                let outcome = self.judge(caller, request, Arc::clone(&sender), &mut receiver).await;
                (outcome.unwrap_or_else(Outcome::internal_error), Some((sender, receiver)))
            }
            Err(cause) => (Outcome::internal_error(cause), None),
        };
        drop((place, permit));

        let failure = outcome.message.clone().filter(|_| outcome.verdict == Verdict::InternalError);
        let close_line = async {
            let Some((sender, mut receiver)) = line else { return };
            if let Some(cause) = failure.clone() {
                let _ = sender.send(LiveEvent::Failed(cause)).await;
            }
            // The server must disconnect first, or the last events could be lost.
            while receiver.receive().await.is_some() {}
        };
        if let Some(cause) = failure.as_ref().filter(|_| !self.job.cancel.is_cancelled()) {
            tracing::warn!("the live run failed: {cause}");
        }
        // The output has gone to the caller, and is not for the store.
        let summary = Outcome { message: failure.clone(), ..Outcome::new(outcome.verdict) };
        if let (Err(error), ()) =
            tokio::join!(finish(&self.worker, lease, &ticket, &summary), close_line)
        {
            tracing::error!("left to its lease: {error}");
        }
    }

    async fn judge(
        &self,
        caller: Caller,
        request: Request,
        events: Arc<Sender<LiveEvent>>,
        inputs: &mut Receiver<LiveInput>,
    ) -> Result<Outcome, String> {
        let runtime = Handle::current();
        let send_event = move |event| {
            // If the server is gone, `listen` ends the run.
            let _ = runtime.block_on(events.send(event));
        };
        let (console, stdin) = Console::new(send_event).map_err(|fault| fault.to_string())?;
        let console = Arc::new(console);
        let mut judging = spawn_blocking({
            let (worker, console) = (Arc::clone(&self.worker), Arc::clone(&console));
            let (cancel, span) = (self.job.cancel.clone(), tracing::Span::current());
            move || {
                let hooks = Hooks {
                    console: Some(&console),
                    caller: Some(&caller),
                    on_cpu_time: &|time| worker.activity.charge(caller.tenant, time),
                    ..Hooks::new(&cancel)
                };
                span.in_scope(|| worker.engine.judge(&request, &hooks))
            }
        });

        let cancel: &Cancel = &self.job.cancel;
        let (buffer, unread) = duplex(UNREAD_INPUT_BYTES);
        let stopped = tokio::select! {
            biased;
            judged = &mut judging => return match judged {
                Ok(Ok(outcome)) => Ok(outcome),
                _ if cancel.is_cancelled() => Err("the run was cancelled, or its worker had to stop".to_owned()),
                Ok(Err(fault)) => Err(fault.to_string()),
                Err(_) => Err("the judge panicked".to_owned()),
            },
            stopped = listen(inputs, buffer, &console) => stopped,
            cause = feed(unread, stdin) => Err(cause),
        };
        cancel.cancel();
        // A server disconnects as soon as it has the last event, which may be before the judge returns.
        judging.await.ok().and_then(Result::ok).map_or(stopped, Ok)
    }
}

/// Passes the caller's input on. When the run must be stopped, this returns its result.
async fn listen(
    inputs: &mut Receiver<LiveInput>,
    mut buffer: DuplexStream,
    console: &Console,
) -> Result<Outcome, String> {
    while let Some(input) = inputs.receive().await {
        match input {
            // What comes after the end of the input is dropped.
            LiveInput::Stdin(bytes) => {
                drop(
                    timeout(Live::STALL, buffer.write_all(&bytes))
                        .await
                        .map_err(|_| Live::FLOODED)?,
                );
            }
            LiveInput::EndOfStdin => drop(buffer.shutdown().await),
            LiveInput::Signal(number) => console.signal(number),
        }
    }
    Ok(Outcome::cancelled())
}

/// Copies the input to the program, and closes it at its end. This returns only if a write fails.
async fn feed(mut unread: DuplexStream, stdin: PipeWriter) -> String {
    let fed = async { copy(&mut unread, &mut pipe::Sender::from_owned_fd(stdin.into())?).await };
    match fed.await {
        Ok(_) => pending().await,
        Err(error) => format!("cannot write to the program: {error}"),
    }
}
