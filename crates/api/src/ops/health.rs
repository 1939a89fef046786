//! Probes for supervisors and load balancers, which need no API key, and Prometheus's metrics.

use std::sync::Arc;

use actix_web::body::BoxBody;
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::middleware::Next;
use actix_web::{HttpRequest, HttpResponse};
use gavel_metrics::Deployment;
use serde_json::json;

use crate::http::openapi::schema::{boolean, choice, record, string};
use crate::http::openapi::{Operation, Tag};
use crate::http::{AuthenticatedRequest, Context, Endpoint, Error, Reply, reply};

pub fn endpoints() -> Vec<Endpoint> {
    fn probe(id: &str, summary: &str, status: &str) -> Operation {
        Operation::new(Tag::Health, id, summary).reply(
            200,
            "It is.",
            record([("status", choice([status]))]),
        )
    }
    vec![
        Endpoint::open("/healthz", |_, _| async { Ok(status("alive")) })
            .described(|_| probe("isAlive", "Ask if the server is alive", "alive")),
        Endpoint::open("/readyz", ready).described(|_| {
            let warm = "Whether a worker must be running too, and all have tried their languages.";
            probe("isReady", "Ask if the database and the queue can be reached", "ready")
                .query("warm", boolean().default(false).about(warm))
                .refuses(503, "It is not ready.")
        }),
        Endpoint::new("get /metrics", scrape, |_| {
            let operation = Operation::new(Tag::Health, "getMetrics", "Get the metrics")
                .about("They count every tenant's work, so a tenant's key is not enough for them.");
            operation.reply_as(200, "Prometheus's text format.", "text/plain", string())
        }),
    ]
}

async fn ready(request: HttpRequest, context: Arc<Context>) -> Reply {
    let service = &context.service;
    service.backends.probe().await?;
    if request.query_string().split('&').any(|pair| pair.eq_ignore_ascii_case("warm=true")) {
        let workers = service.backends.workers().await?;
        if workers.is_empty() {
            return Err(Error::unavailable("no worker is running"));
        }
        if !workers.iter().all(|worker| worker.warm) {
            return Err(Error::unavailable("the workers are still trying their languages"));
        }
        service.languages.current().await?;
    }
    Ok(status("ready"))
}

pub fn status(status: &str) -> HttpResponse {
    reply::ok(&json!({ "status": status }))
}

async fn scrape(AuthenticatedRequest { service, principal, .. }: AuthenticatedRequest) -> Reply {
    Ok(metrics(Some(&service.metrics(&principal).await?)))
}

pub fn metrics(deployment: Option<&Deployment>) -> HttpResponse {
    reply::text(gavel_metrics::CONTENT_TYPE, gavel_metrics::render(deployment))
}

pub async fn count_reply(
    request: ServiceRequest,
    next: Next<BoxBody>,
) -> actix_web::Result<ServiceResponse> {
    next.call(request).await.inspect(|reply| gavel_metrics::answered(reply.status().as_u16()))
}
