//! The APIs for AI agents, which send code and want its output.

pub mod mcp;
pub mod run;
