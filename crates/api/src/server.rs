//! Listens, gives every reply its common headers, and stops in good order.

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::time::Duration;

use actix_web::body::BoxBody;
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::http::header::{self, HeaderValue};
use actix_web::middleware::{self, Next, NormalizePath};
use actix_web::{App, HttpResponse, HttpServer, ResponseError, Route, guard, web};
use futures_util::future::LocalBoxFuture;
use gavel_languages::Catalogue;
use gavel_queue::Queue;
use gavel_store::Store;
use tokio_util::sync::CancellationToken;

use crate::access::Origins;
use crate::openapi::{self, Endpoint};
use crate::service::Service;
use crate::{Config, hangup, health, judge0, live, mcp, metrics, pages, piston, run, run_code};

/// Connections that may wait to be accepted; the kernel lowers it to its own limit.
const BACKLOG: i32 = 8192;

#[derive(Debug, thiserror::Error)]
#[error("cannot listen on {address}")]
pub struct ListenError {
    pub address: SocketAddr,
    pub source: io::Error,
}

/// A server that holds its ports, and answers once it is [run](Self::run).
pub struct Server {
    service: web::Data<Service>,
    listeners: Vec<TcpListener>,
}

/// Stops a [`Server`].
#[derive(Clone, Default)]
pub struct Stopper {
    drain: CancellationToken,
    hurry: CancellationToken,
}

impl Stopper {
    /// Takes no more requests, and lets those under way finish.
    pub fn drain(&self) {
        self.drain.cancel();
    }

    /// Also answers waiting requests now, with the state so far.
    pub fn hurry(&self) {
        self.drain();
        self.hurry.cancel();
    }

    pub(crate) async fn hurried(&self) {
        self.hurry.cancelled().await;
    }
}

impl Server {
    pub fn bind(
        config: Config,
        store: Store,
        queue: Queue,
        catalogue: Catalogue,
    ) -> Result<Self, ListenError> {
        let listeners = config.listen.iter().map(|&address| {
            listen(address, config.client_timeout).map_err(|source| ListenError { address, source })
        });
        let listeners = listeners.collect::<Result<_, _>>()?;
        Ok(Self {
            service: web::Data::new(Service::new(config, store, queue, catalogue)),
            listeners,
        })
    }

    /// The addresses with their real ports.
    pub fn addresses(&self) -> io::Result<Vec<SocketAddr>> {
        self.listeners.iter().map(TcpListener::local_addr).collect()
    }

    pub fn stopper(&self) -> Stopper {
        self.service.stopper.clone()
    }

    /// Serves until it has been drained.
    pub fn run(self) -> LocalBoxFuture<'static, io::Result<()>> {
        // Unless it is boxed, a future is compiled in the crate that polls it, under that crate's settings.
        Box::pin(self.serve())
    }

    async fn serve(self) -> io::Result<()> {
        let Self { service, listeners } = self;
        let patience = service.config.client_timeout;
        let live_time = live::longest(piston::most_live_wall_time(&service.config));
        let longest_request = service.config.capacity.wait_time + live_time + patience;
        let drained = service.stopper.drain.clone().cancelled_owned();
        let statistics = web::Data::new(judge0::Statistics::default());
        let calls = web::Data::new(mcp::Calls::default());
        let description = web::Data::new(openapi::Written::default());
        let mut server = HttpServer::new(move || {
            App::new()
                .app_data(service.clone())
                .app_data(statistics.clone())
                .app_data(calls.clone())
                .app_data(description.clone())
                .wrap(middleware::from_fn(around))
                .wrap(middleware::from_fn(metrics::count))
                .wrap(NormalizePath::trim())
                .wrap(middleware::from_fn(pages::drop_trailing_slash))
                .configure(|routes| endpoints().into_iter().for_each(|it| it.serve(routes)))
                .configure(piston::unknown_routes)
                .configure(judge0::other_routes)
                .configure(pages::routes)
        })
        .on_connect(hangup::remember)
        .client_request_timeout(patience)
        .keep_alive(patience)
        .shutdown_signal(drained)
        .shutdown_timeout(longest_request.as_secs() + 1);
        for listener in listeners {
            server = server.listen(listener)?;
        }
        server.run().await
    }
}

/// Every route of the API. The first that matches a request answers it.
pub fn endpoints() -> Vec<Endpoint> {
    let doors = [
        judge0::endpoints,
        piston::endpoints,
        run::endpoints,
        run_code::endpoints,
        mcp::endpoints,
        health::endpoints,
        metrics::endpoints,
        openapi::endpoints,
    ];
    doors.into_iter().flat_map(|door| door()).collect()
}

fn listen(address: SocketAddr, patience: Duration) -> io::Result<TcpListener> {
    let listener = TcpListener::bind(address)?;
    rustix::net::listen(&listener, BACKLOG)?;
    // Connections inherit this. It drops a client that has stopped reading its reply.
    let milliseconds = i32::try_from(patience.as_millis()).unwrap_or(i32::MAX).cast_unsigned();
    rustix::net::sockopt::set_tcp_user_timeout(&listener, milliseconds)?;
    Ok(listener)
}

/// A route for GET and HEAD.
pub fn read() -> Route {
    web::route().guard(guard::Any(guard::Get()).or(guard::Head()))
}

/// CORS comes before authentication, and covers errors and unknown routes.
async fn around(
    service: web::Data<Service>,
    request: ServiceRequest,
    next: Next<BoxBody>,
) -> actix_web::Result<ServiceResponse> {
    // A load balancer's probe sends a `Host` of its own choosing, and learns nothing private.
    let is_probe = matches!(request.path(), "/healthz" | "/readyz")
        && !request.headers().contains_key(header::ORIGIN);
    if !is_probe && let Err(refusal) = service.origins.guard(request.headers()) {
        let response = match piston::owns(request.path()) {
            true => piston::Refusal::from(refusal).error_response(),
            false => refusal.error_response(),
        };
        return Ok(request.into_response(response));
    }
    let answered = if Origins::is_preflight(request.method(), request.headers()) {
        request.into_response(HttpResponse::Ok().finish())
    } else {
        next.call(request).await?
    };

    let (request, mut response) = answered.into_parts();
    let caching = if response.status().is_success() {
        "max-age=0, private, must-revalidate"
    } else {
        "no-cache"
    };
    let headers = response.headers_mut();
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static(caching));
    headers.append(header::VARY, HeaderValue::from_static("Origin"));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    service.origins.share(request.headers(), headers);
    Ok(ServiceResponse::new(request, response))
}
