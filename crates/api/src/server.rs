//! Listens, and stops in good order.

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use actix_web::HttpServer;
use futures_util::future::LocalBoxFuture;
use gavel_service::Service;

use crate::app::Application;
use crate::compat::piston;
use crate::config::Config;
use crate::http::hangup;

/// The most connections that may wait to be accepted. The kernel lowers it to its own limit.
const BACKLOG: i32 = 8192;

#[derive(Debug, thiserror::Error)]
#[error("cannot listen on {address}")]
pub struct ListenError {
    pub address: SocketAddr,
    pub source: io::Error,
}

/// A server that holds its ports, and answers once it is [run](Self::run).
pub struct Server {
    pub service: Arc<Service>,
    config: Config,
    listeners: Vec<TcpListener>,
}

impl Server {
    pub fn bind(config: Config, service: Arc<Service>) -> Result<Self, ListenError> {
        let listeners = service.policy.access.listen.iter().map(|&address| {
            listen(address, config.client_timeout).map_err(|source| ListenError { address, source })
        });
        Ok(Self { listeners: listeners.collect::<Result<_, _>>()?, service, config })
    }

    /// The addresses with their real ports.
    pub fn addresses(&self) -> io::Result<Vec<SocketAddr>> {
        self.listeners.iter().map(TcpListener::local_addr).collect()
    }

    /// Serves until the service has been drained.
    pub fn run(self) -> LocalBoxFuture<'static, io::Result<()>> {
        let Self { service, config, listeners } = self;
        // Unless it is boxed, a future is compiled in the crate that polls it, under that crate's settings.
        Box::pin(async move {
            let timeout = config.client_timeout;
            let live_wall_time = piston::most_live_wall_time(&config.piston, &service.policy);
            let longest_request = service.longest_live_run(live_wall_time) + timeout;
            let drained = service.stopper.draining.clone().cancelled_owned();
            let application = Application::new(config, service);
            let server = HttpServer::new(move || application.app())
                .on_connect(hangup::remember)
                .client_request_timeout(timeout)
                .keep_alive(timeout)
                .shutdown_signal(drained)
                .shutdown_timeout(longest_request.as_secs() + 1);
            listeners.into_iter().try_fold(server, HttpServer::listen)?.run().await
        })
    }
}

fn listen(address: SocketAddr, timeout: Duration) -> io::Result<TcpListener> {
    let listener = TcpListener::bind(address)?;
    rustix::net::listen(&listener, BACKLOG)?;
    // Connections inherit this option, which drops a client that has stopped reading its reply.
    let milliseconds = i32::try_from(timeout.as_millis()).unwrap_or(i32::MAX).cast_unsigned();
    rustix::net::sockopt::set_tcp_user_timeout(&listener, milliseconds)?;
    Ok(listener)
}
