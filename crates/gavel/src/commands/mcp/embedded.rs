//! Runs the tools' code in this process's own sandbox.

use std::sync::Arc;

use gavel_api::mcp::Runner;
use gavel_core::{Outcome, Request};
use gavel_judge::{Cancel, Fault, Judge};
use gavel_languages::Catalogue;
use gavel_service::{AvailableLanguages, Policy};
use tokio::sync::OnceCell;
use tokio::task::spawn_blocking;

use crate::commands::judge::CancelOnDrop;
use crate::settings::Settings;

pub struct Embedded {
    policy: Policy,
    catalogue: Catalogue,
    config: gavel_judge::Config,
    /// The judge is opened on first use. If that fails, the next call tries again.
    judge: OnceCell<Arc<Judge>>,
}

impl Embedded {
    pub fn new(settings: &Settings) -> Self {
        let mut config = gavel_judge::Config { warm_up: false, ..settings.judge.clone() };
        config.slots = config.slots.max(1);
        config.sandbox.network = None;
        let (policy, catalogue) = (settings.policy.clone(), settings.catalogue.clone());
        Self { policy, catalogue, config, judge: OnceCell::new() }
    }

    async fn judge(&self) -> Result<&Arc<Judge>, String> {
        let open = || {
            let config = self.config.clone();
            blocking(|| Judge::open(config).map(Arc::new))
        };
        self.judge.get_or_try_init(open).await.map_err(|cause| {
            format!("the sandbox cannot start: {cause}\n`gavel doctor` checks this machine.")
        })
    }
}

impl Runner for Embedded {
    fn policy(&self) -> &Policy {
        &self.policy
    }

    async fn languages(&self) -> Result<Arc<AvailableLanguages>, String> {
        let installed = self.judge().await?.languages();
        Ok(Arc::new(AvailableLanguages::new(self.catalogue.clone(), Some(installed))))
    }

    async fn run(&self, request: Request) -> Result<Outcome, String> {
        let (judge, cancel) = (self.judge().await?.clone(), Cancel::new());
        let _stop = CancelOnDrop(cancel.clone());
        let judged = blocking(move || judge.judge(&request, &cancel)).await;
        Ok(judged.unwrap_or_else(Outcome::internal_error))
    }
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Fault> + Send + 'static,
) -> Result<T, String> {
    let done = spawn_blocking(work).await.map_err(|panic| panic.to_string())?;
    done.map_err(|fault| fault.to_string())
}
