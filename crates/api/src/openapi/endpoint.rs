//! A route and its description.

use actix_web::{FromRequest, Handler, Responder, Route, web};

use super::{Operation, Subject};
use crate::server::read;

type Describe = fn(&Subject) -> Operation;

pub struct Endpoint {
    pub(super) method: &'static str,
    pub(super) path: &'static str,
    pub(super) describe: Describe,
    /// What the router matches, which may be more than `path` says.
    pattern: String,
    route: Route,
}

macro_rules! for_methods {
    ($($method:ident => $route:expr,)*) => {$(
        pub fn $method<H, Args>(path: &'static str, handler: H, describe: Describe) -> Self
        where
            H: Handler<Args, Output: Responder + 'static>,
            Args: FromRequest + 'static,
        {
            Self::new(stringify!($method), path, $route.to(handler), describe)
        }
    )*};
}

impl Endpoint {
    for_methods! {
        get => read(),
        post => web::post(),
        put => web::put(),
        delete => web::delete(),
    }

    /// For a route that takes other methods than usual. `method` is the described one, in lower case.
    pub fn new(method: &'static str, path: &'static str, route: Route, describe: Describe) -> Self {
        Self { method, path, describe, pattern: path.to_owned(), route }
    }

    /// Also matches with any suffix, such as `.json`. No part of the path can then hold a dot.
    pub fn with_any_suffix(self) -> Self {
        let pattern = self.path.replace('}', ":[^/.]+}") + r"{suffix:(?:\.[^/.]+)?}";
        Self { pattern, ..self }
    }

    pub fn serve(self, routes: &mut web::ServiceConfig) {
        routes.route(&self.pattern, self.route);
    }
}
