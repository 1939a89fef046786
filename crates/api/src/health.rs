//! Probes for supervisors and load balancers. They need no token.

use actix_web::{HttpRequest, HttpResponse, web};
use gavel_queue::Queue;
use gavel_store::Store;
use serde_json::json;

use crate::error::{Error, Result};
use crate::openapi::schema::{boolean, choice, record};
use crate::openapi::{Endpoint, Operation, Tag};
use crate::reply;
use crate::service::Service;

pub fn endpoints() -> Vec<Endpoint> {
    fn probe(id: &str, summary: &str, status: &str) -> Operation {
        let reply = record([("status", choice([status]))]);
        Operation::new(Tag::Health, id, summary).open().reply(200, "It is.", reply)
    }
    vec![
        Endpoint::get("/healthz", alive, |_| {
            probe("isAlive", "Ask if the server is alive", "alive")
        }),
        Endpoint::get("/readyz", ready, |_| {
            let warm = "Whether a worker must be running too, and all have tried their languages.";
            probe("isReady", "Ask if the database and the queue can be reached", "ready")
                .query("warm", boolean().default(false).about(warm))
                .refuses(503, "It is not ready.")
        }),
    ]
}

pub async fn alive() -> HttpResponse {
    reply::ok(&json!({ "status": "alive" }))
}

async fn ready(request: HttpRequest, service: web::Data<Service>) -> Result<HttpResponse> {
    reach(&service.store, &service.queue).await?;
    if request.query_string().split('&').any(|pair| pair.eq_ignore_ascii_case("warm=true")) {
        let workers = service.store.workers().await?;
        if workers.is_empty() {
            return Err(Error::unavailable("no worker is running"));
        }
        if !workers.iter().all(|worker| worker.warm) {
            return Err(Error::unavailable("the workers are still trying their languages"));
        }
        service.languages.current().await?;
    }
    Ok(all_ready())
}

pub async fn reach(store: &Store, queue: &Queue) -> Result<()> {
    store.ping().await?;
    queue.ping().await.map_err(|_| Error::unavailable("the queue is unavailable"))
}

pub fn all_ready() -> HttpResponse {
    reply::ok(&json!({ "status": "ready" }))
}
