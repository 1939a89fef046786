//! The routes for operators: probes, metrics and pages.

pub mod health;
pub mod monitor;
pub mod pages;
