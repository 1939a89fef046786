//! The queue that several processes share.
//!
//! | Key, after `gavel:{namespace}:` | Holds |
//! | --- | --- |
//! | `lane:NEEDS:TENANT:CALLER` | That caller's tokens with those needs, scored by age. |
//! | `callers:NEEDS:TENANT` | Its callers with such a lane, scored by when they were last served. |
//! | `tenants:NEEDS` | The tenants with such callers, scored in the same way. |
//! | `needs` | The needs that have any lane. |
//! | `clock` | The counter that turns are scored by. |
//! | `live:TOKEN:SIDE`, `live:TOKEN:SIDE:stream` | A live run's server or worker, and what it has sent. |
//! | `sweep` | Present while a recent sweep is good enough. |
//!
//! `NEEDS` is the names of a job's needs, joined by `+`. So `71@3.12.1+54+m262144+many` needs one
//! version of a language, another language for its checker, 256 MB, and room for many runs.
//!
//! A script cannot block, so an idle worker waits for the event that each push publishes.

mod link;
mod locator;
mod names;
mod probe;
mod relay;
mod url;

use std::sync::Arc;
use std::time::Duration;

use gavel_core::{Capabilities, LanguageId, Need, Occupant, Runs, Ticket, Token};
use redis::Script;

use self::link::Link;
pub(crate) use self::relay::{Relay, Side};
pub use self::url::{ExpectedUrl, RedisUrl};
use crate::listeners::Listeners;
use crate::{Error, Event, Topic};

const LIVE_SLOT: &str = "live";

pub(crate) struct Redis {
    link: Link,
    push: Script,
    pop: Script,
    relay: Script,
}

impl Redis {
    pub async fn open(
        url: &str,
        namespace: Option<String>,
        listeners: Arc<Listeners>,
    ) -> Result<Self, Error> {
        let url = url.parse().map_err(|form| Error::Refused(format!("it needs {form}")))?;
        Ok(Self {
            link: Link::open(url, namespace, listeners).await?,
            push: Script::new(include_str!("redis/push.lua")),
            pop: Script::new(include_str!("redis/pop.lua")),
            relay: Script::new(include_str!("redis/relay.lua")),
        })
    }

    pub fn addresses(&self) -> Vec<(String, u16)> {
        self.link.locator.addresses()
    }

    pub fn set_namespace(&self, namespace: String) {
        self.link.set_namespace(namespace);
    }

    pub async fn probe(&self) -> Result<(), Error> {
        self.link.probe().await
    }

    pub async fn push(&self, tickets: &[Ticket]) {
        let mut call = self.push.key(self.link.prefix());
        call.arg(self.link.channel()).arg(Event::Changed(Topic::Work).to_string());
        for Ticket { token, needs, caller, order, .. } in tickets {
            let names = needs.iter().map(|need| match need {
                Need::Toolchain { language, version } => name(*language, version.as_deref()),
                Need::Framework { language, version, name } => {
                    framework(*language, version.as_deref(), name)
                }
                Need::Memory(size) => format!("m{size}"),
                Need::RoomFor(runs) => length(*runs).to_owned(),
                Need::LiveSlot => LIVE_SLOT.to_owned(),
            });
            call.arg(Vec::from_iter(names).join("+"))
                .arg(caller.tenant.0)
                .arg(&caller.name)
                .arg(order)
                .arg(token.to_string());
        }
        // The link has logged any failure, and the sweep will push these again.
        let _ = self.link.invoke::<()>(&call).await;
    }

    /// Also returns `None` when Redis is down. The link wakes the workers when it is back.
    pub async fn pop(&self, worker: Capabilities<'_>) -> Option<Token> {
        let mut call = self.pop.key(self.link.prefix());
        call.arg(worker.memory.0).arg(worker.full.len());
        for (runs, occupant) in worker.full {
            let room = length(*runs);
            call.arg(match occupant {
                Occupant::Everyone => room.to_owned(),
                Occupant::Tenant(tenant) => format!("{room}:{tenant}"),
                Occupant::Caller(caller) => format!("{room}:{}:{}", caller.tenant, caller.name),
            });
        }
        call.arg(&Runs::ALL.map(length)[..]).arg(worker.has_live_slot.then_some(LIVE_SLOT));
        for language in worker.languages {
            call.arg(language.id.0);
            for version in language.versions() {
                call.arg(name(language.id, Some(version)));
            }
            for offer in &language.frameworks {
                call.arg(framework(language.id, offer.toolchain.as_deref(), &offer.name));
            }
        }
        self.link.invoke::<Option<String>>(&call).await.ok()??.parse().ok()
    }

    pub async fn publish(&self, event: Event) {
        let mut command = redis::cmd("PUBLISH");
        command.arg(self.link.channel()).arg(event.to_string());
        // A lost event does little harm, since every listener also reads the store now and then.
        let _ = self.link.query::<()>(&command).await;
    }

    pub async fn take_turn_to_sweep(&self, period: Duration) -> bool {
        let mut command = redis::cmd("SET");
        command.arg(format!("{}sweep", self.link.prefix())).arg(1).arg("NX");
        command.arg("PX").arg(period.as_millis().max(1).to_string());
        self.link.query::<Option<String>>(&command).await.is_ok_and(|reply| reply.is_some())
    }
}

fn length(runs: Runs) -> &'static str {
    match runs {
        Runs::Few => "few",
        Runs::Many => "many",
    }
}

fn framework(language: LanguageId, version: Option<&str>, framework: &str) -> String {
    format!("{}/{}", name(language, version), framework.replace(['+', ':'], "_"))
}

/// A language as keys name it, with none of the characters that separate their parts.
fn name(language: LanguageId, version: Option<&str>) -> String {
    match version {
        Some(version) => format!("{language}@{}", version.replace(['+', ':'], "_")),
        None => language.to_string(),
    }
}
