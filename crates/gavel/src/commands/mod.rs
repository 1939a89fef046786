//! Each command of the programs is one module here. `cli` parses the arguments and calls it.

pub mod doctor;
pub mod import;
pub mod judge;
pub mod languages;
pub mod manual;
pub mod mcp;
pub mod run;
pub mod serve;
pub mod tenants;
