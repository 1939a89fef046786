//! What `/openapi.json` says of this API.
//!
//! Each value is described in its plain JSON form. The routes also take forms, and numbers and
//! booleans as text, as Judge0 does.

mod attributes;
mod replies;
pub mod server;
pub mod submissions;
