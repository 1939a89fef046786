//! A route, with its handler and its description.
//!
//! A handler is given an [`AuthenticatedRequest`], so a route is closed unless it is made
//! [open](Endpoint::open).

use std::rc::Rc;
use std::sync::Arc;

use actix_web::dev::Payload;
use actix_web::{HttpRequest, HttpResponse, ResponseError, Route, guard, web};
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;

use super::auth::{AuthenticatedRequest, Parameters};
use super::connection::Connection;
use super::context::Context;
use super::error::{Error, Result};
use super::openapi::{Operation, Subject};

pub type Reply = Result<HttpResponse>;
type Pending = LocalBoxFuture<'static, Reply>;

#[derive(Clone)]
enum Handler {
    Closed(Rc<dyn Fn(AuthenticatedRequest) -> Pending>),
    Open(Rc<dyn Fn(HttpRequest, Arc<Context>) -> Pending>),
}

pub struct Endpoint {
    /// The method that is described, in lower case.
    pub method: &'static str,
    pub path: &'static str,
    /// What the router matches, which may be more than `path` says.
    pattern: String,
    route: Route,
    handler: Handler,
    parameters: Parameters,
    refuse: fn(&HttpRequest, &Error) -> HttpResponse,
    describe: Option<fn(&Subject) -> Operation>,
}

pub fn get_or_head() -> Route {
    web::route().guard(guard::Any(guard::Get()).or(guard::Head()))
}

impl Endpoint {
    /// A route of an API, such as `post /run`.
    pub fn new<F: Future<Output = Reply> + 'static>(
        route: &'static str,
        handler: fn(AuthenticatedRequest) -> F,
        describe: fn(&Subject) -> Operation,
    ) -> Self {
        Self::unlisted(route, handler).described(describe)
    }

    /// A route that `/openapi.json` leaves out.
    pub fn unlisted<F: Future<Output = Reply> + 'static>(
        route: &'static str,
        handler: fn(AuthenticatedRequest) -> F,
    ) -> Self {
        let (method, path) = route.split_once(' ').unwrap_or(("get", route));
        Self::of(method, path, Handler::Closed(Rc::new(move |it| handler(it).boxed_local())))
    }

    /// A route for GET that anyone may call, with no API key.
    pub fn open<F: Future<Output = Reply> + 'static>(
        path: &'static str,
        handler: impl Fn(HttpRequest, Arc<Context>) -> F + 'static,
    ) -> Self {
        Self::of(
            "get",
            path,
            Handler::Open(Rc::new(move |it, with| handler(it, with).boxed_local())),
        )
    }

    fn of(method: &'static str, path: &'static str, handler: Handler) -> Self {
        let route = match method {
            "post" => web::post(),
            "put" => web::put(),
            "delete" => web::delete(),
            _ => get_or_head(),
        };
        let (pattern, parameters) = (path.to_owned(), Parameters::InQuery);
        Self {
            method,
            path,
            pattern,
            route,
            handler,
            parameters,
            refuse: |_, it| it.error_response(),
            describe: None,
        }
    }

    pub fn described(self, describe: fn(&Subject) -> Operation) -> Self {
        Self { describe: Some(describe), ..self }
    }

    /// Matches the methods of `route` in place of the usual ones.
    pub fn matching(self, route: Route) -> Self {
        Self { route, ..self }
    }

    /// Also matches with any suffix, such as `.json`. No part of the path can then hold a dot.
    pub fn with_any_suffix(self) -> Self {
        Self { pattern: self.path.replace('}', ":[^/.]+}") + r"{suffix:(?:\.[^/.]+)?}", ..self }
    }

    pub fn with_parameters(self, parameters: Parameters) -> Self {
        Self { parameters, ..self }
    }

    /// Writes errors in the shape that an API's clients expect.
    pub fn refusing_with(self, refuse: fn(&HttpRequest, &Error) -> HttpResponse) -> Self {
        Self { refuse, ..self }
    }

    pub fn operation(&self, subject: &Subject) -> Option<Operation> {
        let operation = self.describe?(subject);
        Some(if matches!(self.handler, Handler::Open(_)) { operation.open() } else { operation })
    }

    pub fn serve(self, routes: &mut web::ServiceConfig) {
        let Self { pattern, route, handler, parameters, refuse, .. } = self;
        let answer = move |http: HttpRequest, payload: Payload, context| {
            let handler = handler.clone();
            async move {
                match handler {
                    Handler::Open(handle) => handle(http, context).await,
                    // A probe is still answered, so that a busy server is not taken for dead.
                    Handler::Closed(_) if Connection::is_refused(&http) => {
                        Err(Error::unavailable("the server has too many connections"))
                    }
                    Handler::Closed(handle) => {
                        // This is boxed so that its memory is free again while the handler waits.
                        let request = Box::pin(AuthenticatedRequest::extract(
                            http, payload, context, parameters,
                        ));
                        handle(request.await?).await
                    }
                }
            }
        };
        let respond =
            move |http: HttpRequest, payload: web::Payload, context: web::Data<Context>| {
                let reply = answer(http.clone(), payload.into_inner(), context.into_inner());
                reply.map(move |reply| reply.unwrap_or_else(|error| refuse(&http, &error)))
            };
        routes.route(&pattern, route.to(respond));
    }
}
