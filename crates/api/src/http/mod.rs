//! What every API needs of HTTP: authentication, bodies, JSON, origins, errors and OpenAPI.

mod auth;
pub mod base64;
pub mod body;
mod context;
mod document;
mod endpoint;
mod error;
pub mod hangup;
pub mod json;
pub mod openapi;
pub mod origin;
pub mod params;
pub mod reply;
mod site;
pub mod upload;

pub use self::auth::{AuthenticatedRequest, Parameters};
pub use self::body::run_blocking;
pub use self::context::Context;
pub use self::document::Document;
pub use self::endpoint::{Endpoint, Reply, get_or_head};
pub use self::error::{Complaints, Error, Result};
