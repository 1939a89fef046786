//! What every API needs of HTTP: authentication, bodies, JSON, origins, errors and OpenAPI.

mod auth;
pub mod base64;
pub mod body;
pub mod connection;
mod context;
pub mod csv;
mod document;
mod endpoint;
mod error;
pub mod json;
pub mod openapi;
pub mod origin;
pub mod params;
pub mod reply;
mod site;
pub mod socket;
mod texts;
pub mod upload;

pub use self::auth::{AuthenticatedRequest, Parameters};
pub use self::body::run_blocking;
pub use self::context::Context;
pub use self::document::{Document, reserved};
pub use self::endpoint::{Endpoint, Reply, get_or_head};
pub use self::error::{Complaints, Error, Result};
pub use self::texts::{Text, Texts, reply_with};
