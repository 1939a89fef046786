//! Probes and metrics on an address of their own, which is all the HTTP that a worker speaks.
//!
//! The monitor asks for no API key and serves nothing of the API, so that a monitoring system need not hold
//! the right to run code.

use std::io;
use std::net::{SocketAddr, TcpListener};

use actix_web::{App, HttpResponse, HttpServer, web};
use gavel_service::Backends;

use super::health;
use crate::http::{Error, Reply, get_or_head};

/// Further connections wait in the kernel, so that they cannot take the descriptors of other work.
const MAX_CONNECTIONS: usize = 64;

pub struct Monitor {
    pub backends: Backends,
    /// A server gives this, and then reports on the whole deployment too.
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
                .route("/healthz", get_or_head().to(async || health::status("alive")))
                .route("/readyz", get_or_head().to(ready))
                .route("/metrics", get_or_head().to(scrape))
        });
        tokio::spawn(
            server
                .workers(1)
                .max_connections(MAX_CONNECTIONS)
                .disable_signals()
                .listen(listener)?
                .run(),
        );
        Ok(address)
    }
}

async fn ready(monitor: web::Data<Monitor>) -> Reply {
    monitor.backends.probe().await?;
    if !(monitor.is_warm)() {
        return Err(Error::unavailable("the worker is still trying its languages"));
    }
    Ok(health::status("ready"))
}

async fn scrape(monitor: web::Data<Monitor>) -> HttpResponse {
    let deployment = match monitor.queue_capacity {
        Some(capacity) => Some(monitor.backends.metrics(capacity).await),
        None => None,
    };
    health::metrics(deployment.as_ref())
}
