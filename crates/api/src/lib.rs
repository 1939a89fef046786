//! Gavel's HTTP APIs. Each one only translates between its wire format and `gavel_service`.
//!
//! Imports run one way. `native` uses `http`. The APIs in `compat` and `agents` use both of those,
//! and never each other.

mod agents;
mod app;
mod compat;
pub mod config;
mod http;
mod native;
mod ops;
mod server;
#[cfg(test)]
mod testing;

pub use agents::mcp;
pub use app::Application;
pub use compat::judge0::callback_body;
pub use compat::piston::piston_name;
pub use config::Config;
pub use native::exit::Exit;
pub use native::format::group as group_result;
pub use native::problems::read_problem_file;
pub use native::{live, signals, tenants};
pub use ops::monitor::Monitor;
pub use server::{ListenError, Server};
