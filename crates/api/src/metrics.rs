//! Prometheus's `/metrics`.

use std::time::Duration;

use actix_web::body::BoxBody;
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::middleware::Next;
use actix_web::{HttpRequest, HttpResponse};
use gavel_metrics::{Backlog, Deployment, Stored, Worker};
use gavel_queue::Queue;
use gavel_store::Store;
use tokio::time::timeout;

use crate::door::Visit;
use crate::error::Result;
use crate::openapi::{Endpoint, Operation, Tag, schema};
use crate::service::Service;

/// A scrape matters most during an outage, so it must end well within Prometheus's ten seconds.
const PATIENCE: Duration = Duration::from_secs(4);

pub fn endpoints() -> Vec<Endpoint> {
    vec![Endpoint::get("/metrics", scrape, |_| {
        Operation::new(Tag::Health, "getMetrics", "Get the metrics").reply_as(
            200,
            "Prometheus's text format.",
            "text/plain",
            schema::string(),
        )
    })]
}

pub async fn count(
    request: ServiceRequest,
    next: Next<BoxBody>,
) -> actix_web::Result<ServiceResponse> {
    next.call(request).await.inspect(|reply| gavel_metrics::answered(reply.status().as_u16()))
}

async fn scrape(request: HttpRequest) -> Result<HttpResponse> {
    let Service { config, store, queue, .. } = &*Visit::admit(&request)?.service;
    Ok(reply(Some(&survey(store, queue, config.capacity.queue).await)))
}

pub fn reply(deployment: Option<&Deployment>) -> HttpResponse {
    let text = gavel_metrics::render(deployment);
    HttpResponse::Ok().content_type(gavel_metrics::CONTENT_TYPE).body(text)
}

pub async fn survey(store: &Store, queue: &Queue, queue_capacity: u32) -> Deployment {
    let (stored, queue_is_up) = tokio::join!(timeout(PATIENCE, stored(store)), is_up(queue));
    Deployment { queue_capacity, queue_is_up, stored: stored.ok().and_then(Result::ok) }
}

pub async fn is_up(queue: &Queue) -> bool {
    matches!(timeout(PATIENCE, queue.ping()).await, Ok(Ok(())))
}

async fn stored(store: &Store) -> Result<Stored> {
    let gavel_store::Backlog { submissions, oldest_wait, callbacks } = store.backlog().await?;
    let workers = store.workers().await?.into_iter();
    Ok(Stored {
        backlog: Backlog { submissions, oldest_wait, callbacks },
        workers: workers
            .map(|worker| Worker {
                sandbox: worker.sandbox,
                slots: worker.slots,
                busy: worker.busy,
            })
            .collect(),
    })
}
