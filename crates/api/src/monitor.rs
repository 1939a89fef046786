//! Probes and metrics on an address of their own, which is all the HTTP that a worker speaks.
//!
//! It asks for no token and serves nothing of the API, so that a monitoring system need not hold
//! the right to run code.

use std::io;
use std::net::{SocketAddr, TcpListener};

use actix_web::{App, HttpResponse, HttpServer, web};
use gavel_queue::Queue;
use gavel_store::Store;

use crate::error::{Error, Result};
use crate::server::read;
use crate::{health, metrics};

pub struct Monitor {
    pub store: Store,
    pub queue: Queue,
    /// Given by a server, which then reports on the whole deployment too.
    pub queue_capacity: Option<u32>,
    /// Whether this process's worker, if it has one, has tried its languages.
    pub is_warm: Box<dyn Fn() -> bool + Send + Sync>,
}

impl Monitor {
    /// Answers in the background for as long as the process lives, and so also while it drains.
    /// Gives the address with its real port.
    pub fn start(self, address: SocketAddr) -> io::Result<SocketAddr> {
        let listener = TcpListener::bind(address)?;
        let address = listener.local_addr()?;
        let monitor = web::Data::new(self);
        let server = HttpServer::new(move || {
            App::new()
                .app_data(monitor.clone())
                .route("/healthz", read().to(health::alive))
                .route("/readyz", read().to(ready))
                .route("/metrics", read().to(scrape))
        });
        tokio::spawn(server.workers(1).disable_signals().listen(listener)?.run());
        Ok(address)
    }
}

async fn ready(monitor: web::Data<Monitor>) -> Result<HttpResponse> {
    health::reach(&monitor.store, &monitor.queue).await?;
    if !(monitor.is_warm)() {
        return Err(Error::unavailable("the worker is still trying its languages"));
    }
    Ok(health::all_ready())
}

async fn scrape(monitor: web::Data<Monitor>) -> HttpResponse {
    let deployment = match monitor.queue_capacity {
        Some(capacity) => Some(metrics::survey(&monitor.store, &monitor.queue, capacity).await),
        None => None,
    };
    metrics::reply(deployment.as_ref())
}
