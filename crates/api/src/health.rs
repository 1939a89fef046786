//! Probes for supervisors and load balancers. They need no token.

use actix_web::{HttpRequest, HttpResponse, web};
use gavel_queue::Queue;
use gavel_store::Store;
use serde_json::json;

use crate::error::{Error, Result};
use crate::reply;
use crate::server::read;
use crate::service::Service;

pub fn routes(routes: &mut web::ServiceConfig) {
    routes.route("/healthz", read().to(alive)).route("/readyz", read().to(ready));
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
