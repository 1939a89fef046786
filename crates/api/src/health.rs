//! Probes for supervisors and load balancers. They need no token.

use actix_web::{HttpRequest, HttpResponse, web};
use serde_json::json;

use crate::error::{Error, Result};
use crate::reply;
use crate::server::read;
use crate::service::Service;

pub fn routes(routes: &mut web::ServiceConfig) {
    routes.route("/healthz", read().to(alive)).route("/readyz", read().to(ready));
}

async fn alive() -> HttpResponse {
    reply::ok(&json!({ "status": "alive" }))
}

async fn ready(request: HttpRequest, service: web::Data<Service>) -> Result<HttpResponse> {
    service.store.ping().await?;
    service.queue.ping().await.map_err(|_| Error::unavailable("the queue is unavailable"))?;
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
    Ok(reply::ok(&json!({ "status": "ready" })))
}
