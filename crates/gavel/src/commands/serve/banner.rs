//! The summary that a server or worker prints once it has started.

use std::io::{self, Write};
use std::net::{Ipv4Addr, SocketAddr};

use gavel_core::LanguageId;
use gavel_judge::Judge;
use gavel_queue::Queue;
use gavel_store::Store;

use super::languages::LanguageNames;
use crate::logging::Format;
use crate::services;
use crate::settings::Settings;

const PYTHON: LanguageId = LanguageId(71);

pub struct Banner<'a> {
    pub settings: &'a Settings,
    pub store: &'a Store,
    pub queue: &'a Queue,
    /// The addresses of the API. A worker has none.
    pub addresses: &'a [SocketAddr],
    pub needs_key: bool,
    /// The address of `METRICS_LISTEN`, with its real port.
    pub monitor: Option<SocketAddr>,
    pub judge: Option<&'a Judge>,
    pub languages: &'a LanguageNames,
}

impl Banner<'_> {
    pub fn print(&self) {
        if self.settings.log.format == Format::Json {
            tracing::info!(version = env!("CARGO_PKG_VERSION"), "started");
            self.facts().iter().for_each(|(name, fact)| tracing::info!("{name}: {fact}"));
            return;
        }
        let mut text = format!("Gavel {}\n", env!("CARGO_PKG_VERSION"));
        text.extend(self.facts().iter().map(|(name, fact)| format!("  {name:<10} {fact}\n")));
        if let Some(mut address) = self.addresses.first().copied() {
            if address.ip().is_unspecified() {
                address.set_ip(Ipv4Addr::LOCALHOST.into());
            }
            let example = self.example(address);
            text += &format!("\nTry it at http://{address}/playground, or with:\n  {example}\n\n");
        }
        // The server keeps running even if standard output is closed.
        let _ = io::stdout().write_all(text.as_bytes());
    }

    fn facts(&self) -> Vec<(&'static str, String)> {
        let urls = self.addresses.iter().map(|address| ("Listening", format!("http://{address}")));
        let at = |service, (host, port)| format!("{service} at {host}:{port}");
        let file = services::sqlite_file(self.settings);
        let mut facts = Vec::from_iter(urls);
        facts.extend(self.monitor.map(|address| ("Metrics", format!("http://{address}/metrics"))));
        facts.push(match self.store.address() {
            Some(address) => ("Store", at("PostgreSQL", address)),
            None if self.settings.database_url.is_some() => ("Store", "PostgreSQL".to_owned()),
            None => ("Store", format!("SQLite in {}", file.display())),
        });
        facts.push(match self.queue.addresses().into_iter().next() {
            Some(address) => ("Queue", at("Redis", address)),
            None if self.settings.redis_url.is_some() => ("Queue", "Redis".to_owned()),
            None => ("Queue", "in this process".to_owned()),
        });
        match self.judge {
            Some(judge) => {
                facts.push(("Sandbox", judge.level().to_string()));
                facts.push(("Slots", self.settings.judge.slots.to_string()));
                facts.extend(self.languages.facts());
            }
            None => facts.push(("Slots", "none: submissions wait for a worker".to_owned())),
        }
        facts
    }

    fn example(&self, address: SocketAddr) -> String {
        let has_python =
            self.judge.is_some_and(|judge| judge.languages().iter().any(|it| it.id == PYTHON));
        let (id, source) =
            if has_python { (PYTHON.0, "print(6 * 7)") } else { (46, "echo $((6 * 7))") };
        let api_keys = &self.settings.policy.access.authentication;
        let header = match self.needs_key {
            false => String::new(),
            true => format!(" -H '{}: YOUR_API_KEY'", api_keys.header),
        };
        format!(
            "curl 'http://{address}/submissions?wait=true'{header} \
             -d '{{\"language_id\": {id}, \"source_code\": \"{source}\"}}'"
        )
    }
}
