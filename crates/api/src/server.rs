//! Listens, and stops in good order.

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use actix_http::HttpService;
use actix_service::{IntoServiceFactory, ServiceFactoryExt, fn_service, map_config};
use actix_web::dev::{AppConfig, Extensions};
use futures_util::future::LocalBoxFuture;
use gavel_service::Service;
use tokio::net::TcpStream;

use crate::app::Application;
use crate::compat::piston;
use crate::config::Config;
use crate::http::socket::{Admission, ConnectionLimits, Socket, TURN_BYTES};

/// The most connections that may wait to be accepted. The kernel lowers it to its own limit.
const BACKLOG: i32 = 8192;
/// A client that is still sending has this long to read its reply, before its connection is closed.
const LINGER: Duration = Duration::from_secs(1);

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
    limits: ConnectionLimits,
}

impl Server {
    /// The server's connections will take at most this many `descriptors`.
    pub fn bind(
        config: Config,
        service: Arc<Service>,
        descriptors: usize,
    ) -> Result<Self, ListenError> {
        let limits = ConnectionLimits::new(descriptors, &service.memory);
        let listeners = service.policy.access.listen.iter().map(|&address| {
            listen(address, config.client_timeout).map_err(|source| ListenError { address, source })
        });
        Ok(Self { listeners: listeners.collect::<Result<_, _>>()?, service, config, limits })
    }

    /// The number of connections beyond which it refuses.
    pub fn max_connections(&self) -> usize {
        self.limits.served
    }

    /// The addresses with their real ports.
    pub fn addresses(&self) -> io::Result<Vec<SocketAddr>> {
        self.listeners.iter().map(TcpListener::local_addr).collect()
    }

    /// Serves until the service has been drained.
    pub fn run(self) -> LocalBoxFuture<'static, io::Result<()>> {
        let Self { service, config, listeners, limits } = self;
        // Unless it is boxed, a future is compiled in the crate that polls it, under that crate's settings.
        Box::pin(async move {
            let timeout = config.client_timeout;
            let live_wall_time = piston::most_live_wall_time(&config.piston, &service.policy);
            let longest_request = service.longest_live_run(live_wall_time) + timeout;
            let drained = service.stopper.draining.clone().cancelled_owned();
            let admission = Admission::new(limits, service.memory.clone(), timeout);
            let application = Application::new(config, service);
            let threads = std::thread::available_parallelism().map_or(1, usize::from);
            let mut server = actix_server::Server::build()
                .workers(threads)
                .max_concurrent_connections(((limits.served + limits.refused) / threads).max(1))
                .shutdown_signal(drained)
                .shutdown_timeout(longest_request.as_secs() + 1);
            let stopping = server.graceful_shutdown_signal();
            // This is what actix-web's own `HttpServer` does, but that takes no socket of ours.
            let serve = move || {
                let (admission, stopping) = (admission.clone(), stopping.clone());
                let admit = fn_service(move |stream: TcpStream| {
                    let (admission, peer) = (admission.clone(), stream.peer_addr().ok());
                    async move { Ok((admission.admit(stream).await, peer)) }
                });
                let http = HttpService::build()
                    .on_connect_ext(|socket: &Socket, data: &mut Extensions| {
                        data.insert(socket.connection.clone());
                    })
                    .graceful_shutdown_signal(move || {
                        let stopping = stopping.clone();
                        async move { stopping.notified().await }
                    })
                    .client_request_timeout(timeout)
                    .client_disconnect_timeout(LINGER)
                    .keep_alive(timeout)
                    .h1_write_buffer_size(TURN_BYTES);
                let routes = application.app().into_factory().map_err(|it| it.error_response());
                admit.and_then(http.h1(map_config(routes, |()| AppConfig::default())))
            };
            for listener in listeners {
                server = server.listen("gavel", listener, serve.clone())?;
            }
            server.run().await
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
