//! Every metric that Gavel exports, in Prometheus's text format.
//!
//! Events are counted for the whole process by the functions here. They take ids and enums, not
//! text, so that nothing a user sends can become a label. What all processes share, such as the
//! queue, is read from the store at each scrape and passed in as a [`Deployment`].

mod deployment;
mod families;
mod process;

pub use deployment::{Backlog, Deployment, Stored, Worker};
pub use process::{
    BusySlot, Cache, CallbackTry, HeadStart, Retry, accepted, answered, built, cache_lookup,
    callback_tried, finished, label_languages, ran, retried, started_ahead, waited, worker_started,
};

pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

/// This process's metrics, and the deployment's if they are given.
pub fn render(deployment: Option<&Deployment>) -> String {
    let mut text = process::render();
    text.extend(deployment.map(Deployment::render));
    text
}
