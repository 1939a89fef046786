//! What the start-up summary says of the languages, some of which may not have been tried yet.

use std::collections::BTreeSet;
use std::sync::Arc;

use gavel_judge::Judge;
use gavel_languages::Catalogue;
use tokio::sync::Notify;

/// The names of a judge's languages at one moment.
#[derive(Default)]
pub struct LanguageNames {
    working: BTreeSet<String>,
    /// Any of these may fail its trial and be withdrawn.
    untried: BTreeSet<String>,
}

impl LanguageNames {
    pub fn of(judge: &Judge, catalogue: &Catalogue) -> Self {
        let mut names = Self::default();
        for installed in judge.languages() {
            let Some(language) = catalogue.get(installed.id) else { continue };
            match judge.is_proven(language) {
                true => names.working.insert(language.name(installed.version.as_deref())),
                false => names.untried.insert(language.slug().unwrap_or_default().to_owned()),
            };
        }
        names
    }

    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let checking = format!("{} (the log will list those that work)", join(&self.untried));
        match (self.working.is_empty(), self.untried.is_empty()) {
            (true, true) => vec![("Languages", "none; `gavel doctor` says why".to_owned())],
            (true, false) => vec![("Languages", format!("still checking {checking}"))],
            (false, true) => vec![("Languages", join(&self.working))],
            (false, false) => vec![("Languages", join(&self.working)), ("Checking", checking)],
        }
    }

    /// Logs the languages once their trials are over, unless these names are already final.
    pub fn log_when_tried(&self, judge: &Arc<Judge>, catalogue: &Catalogue) {
        if self.untried.is_empty() {
            return;
        }
        let (changed, catalogue) = (Arc::new(Notify::new()), catalogue.clone());
        let notifier = changed.clone();
        judge.on_change(move || notifier.notify_one());
        // This task must not keep the judge alive, which removes its cgroups on drop.
        let judge = Arc::downgrade(judge);
        tokio::spawn(async move {
            while let Some(names) = judge.upgrade().map(|judge| Self::of(&judge, &catalogue)) {
                if names.untried.is_empty() {
                    return tracing::info!("these languages work: {}", join(&names.working));
                }
                changed.notified().await;
            }
        });
    }
}

fn join(names: &BTreeSet<String>) -> String {
    Vec::from_iter(names.iter().map(String::as_str)).join(", ")
}
