//! The state of the whole deployment, which every server reports alike.

use std::time::Duration;

use crate::families::Registry;

pub struct Deployment {
    /// The number of submissions that may wait.
    pub queue_capacity: u32,
    /// Whether the store takes writes. One that is read-only still gives its metrics.
    pub store_is_up: bool,
    pub queue_is_up: bool,
    /// While the store is down, its metrics are left out rather than shown as zero.
    pub stored: Option<Stored>,
}

pub struct Stored {
    pub backlog: Backlog,
    pub workers: Vec<Worker>,
}

pub struct Backlog {
    pub submissions: u64,
    pub oldest_wait: Duration,
    pub callbacks: u64,
}

pub struct Worker {
    pub sandbox: String,
    pub slots: u32,
    pub busy: u32,
}

impl Deployment {
    pub(crate) fn render(&self) -> String {
        let registry = Registry::default();
        let set = |name, value, help| registry.gauge(name, [], help).with([]).set(value);

        let up = registry.gauge("gavel_service_up", ["service"], "1 if it takes work from here.");
        up.with(["store"]).set(self.store_is_up.into());
        up.with(["queue"]).set(self.queue_is_up.into());
        set("gavel_queue_capacity", self.queue_capacity.into(), "Submissions that may wait.");

        if let Some(Stored { backlog, workers }) = &self.stored {
            let Backlog { submissions, oldest_wait, callbacks } = *backlog;
            set("gavel_queue_length", submissions as f64, "Submissions that wait for a slot.");
            let oldest_wait = oldest_wait.as_secs_f64();
            set("gavel_queue_oldest_wait_seconds", oldest_wait, "Age of the oldest that waits.");
            set("gavel_callbacks_pending", callbacks as f64, "Results not yet delivered.");

            let sum = |count: fn(&Worker) -> u32| workers.iter().map(count).sum::<u32>().into();
            set("gavel_slots", sum(|worker| worker.slots), "Slots of all live workers.");
            set("gavel_slots_busy", sum(|worker| worker.busy), "Slots that are judging.");
            let levels = registry.gauge("gavel_workers", ["sandbox"], "Live workers, by level.");
            workers.iter().for_each(|worker| levels.with([&worker.sandbox]).inc());
        }
        registry.render()
    }
}
