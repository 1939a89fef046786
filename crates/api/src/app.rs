//! Puts the APIs together, and gives every reply its common headers.

use std::sync::Arc;

use actix_web::body::BoxBody;
use actix_web::dev::{ServiceFactory, ServiceRequest, ServiceResponse};
use actix_web::http::ConnectionType;
use actix_web::http::header::{self, HeaderValue};
use actix_web::middleware::{Next, NormalizePath, from_fn};
use actix_web::{App, HttpRequest, HttpResponse, ResponseError, web};
use gavel_service::Service;

use crate::agents::{mcp, run};
use crate::compat::{judge0, piston, sandbox_fusion};
use crate::config::Config;
use crate::http::connection::Connection;
use crate::http::openapi::{self, Operation, Sample, Subject, Tag, schema};
use crate::http::{Context, Endpoint, Reply, origin, reply};
use crate::native::{problems, tenants};
use crate::ops::{health, pages};

/// All of the routes, with the state that they share between threads.
#[derive(Clone)]
pub struct Application {
    context: web::Data<Context>,
    mcp_calls: web::Data<mcp::RunningCalls>,
}

impl Application {
    pub fn new(config: Config, service: Arc<Service>) -> Self {
        Self {
            context: web::Data::new(Context::new(config, service)),
            mcp_calls: web::Data::default(),
        }
    }

    /// The method and the path of every route.
    pub fn routes() -> Vec<(&'static str, &'static str)> {
        endpoints().iter().map(|endpoint| (endpoint.method, endpoint.path)).collect()
    }

    pub fn app(
        &self,
    ) -> App<
        impl ServiceFactory<
            ServiceRequest,
            Config = (),
            Response = ServiceResponse,
            Error = actix_web::Error,
            InitError = (),
        > + use<>,
    > {
        App::new()
            .app_data(self.context.clone())
            .app_data(self.mcp_calls.clone())
            .wrap(from_fn(guard_origin))
            .wrap(from_fn(health::count_reply))
            .wrap(NormalizePath::trim())
            .wrap(from_fn(pages::drop_trailing_slash))
            .configure(|routes| endpoints().into_iter().for_each(|it| it.serve(routes)))
            .service(judge0::extra_edition())
            .service(web::scope(piston::BASE).default_service(web::to(piston::unknown_route)))
            .default_service(web::to(judge0::unknown_route))
    }
}

/// Every route. The first that matches a request answers it.
fn endpoints() -> Vec<Endpoint> {
    let openapi = Endpoint::open("/openapi.json", describe).described(|_| {
        let about = "OpenAPI 3.1, with this server's limits and defaults.";
        Operation::new(Tag::Health, "getOpenApi", "Get this description").reply(
            200,
            about,
            schema::any_object(),
        )
    });
    let apis = [
        judge0::endpoints(),
        problems::endpoints(),
        tenants::endpoints(),
        piston::endpoints(),
        run::endpoints(),
        sandbox_fusion::endpoints(),
        mcp::endpoints(),
        health::endpoints(),
        vec![openapi],
        pages::endpoints(),
    ];
    apis.into_iter().flatten().collect()
}

async fn describe(_: HttpRequest, context: Arc<Context>) -> Reply {
    let Context { service, config, descriptions, .. } = &*context;
    let lacks_python = service.languages.recent().await.is_ok_and(|languages| {
        !languages.catalogue.by_name("python").is_some_and(|it| languages.includes(it))
    });
    let needs_key = service.authenticator.needs_key();
    let json = descriptions[usize::from(lacks_python)][usize::from(needs_key)].get_or_init(|| {
        let sample = if lacks_python { &Sample::BASH } else { &Sample::PYTHON };
        let subject = Subject { policy: &service.policy, config, sample };
        let endpoints = endpoints();
        let described =
            endpoints.iter().filter_map(|it| Some((it.path, it.method, it.operation(&subject)?)));
        reply::to_json(&openapi::document(described, &service.policy, needs_key)).into()
    });
    Ok(HttpResponse::Ok().content_type(reply::JSON).body(json.clone()))
}

/// CORS comes before authentication, and covers errors and unknown routes.
async fn guard_origin(
    context: web::Data<Context>,
    request: ServiceRequest,
    next: Next<BoxBody>,
) -> actix_web::Result<ServiceResponse> {
    // A load balancer's probe sends a `Host` of its own choosing, and learns nothing private.
    let is_probe = matches!(request.path(), "/healthz" | "/readyz")
        && !request.headers().contains_key(header::ORIGIN);
    if !is_probe
        && let Err(refusal) = context.origins.guard(request.headers())
        && !context.service.authenticator.will_need_key().await
    {
        let response = match piston::owns(request.path()) {
            true => piston::refuse(request.request(), &refusal),
            false => refusal.error_response(),
        };
        return Ok(request.into_response(response));
    }
    let answered = match origin::is_preflight(request.method(), request.headers()) {
        true => request.into_response(HttpResponse::Ok().finish()),
        false => next.call(request).await?,
    };

    let (request, mut response) = answered.into_parts();
    if Connection::is_refused(&request) {
        response.head_mut().set_connection_type(ConnectionType::Close);
    }
    let is_success = response.status().is_success();
    let caching = if is_success { "max-age=0, private, must-revalidate" } else { "no-cache" };
    let headers = response.headers_mut();
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static(caching));
    headers.append(header::VARY, HeaderValue::from_static("Origin"));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    context.origins.share(request.headers(), headers);
    Ok(ServiceResponse::new(request, response))
}
