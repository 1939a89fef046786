//! Makes one try at sending a result.
//!
//! Each hop's name is looked up here, and the HTTP client is given only the addresses that passed
//! the rules, so the address checked is the address dialled.

use std::error::Error;
use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use gavel_core::{AddressRules, Callback, CallbackTarget, Submission, Token};
use gavel_store::{CallbackSecret, CallbackTerms, Secrets};
use reqwest::header::{CONNECTION, CONTENT_TYPE, LOCATION, RETRY_AFTER};
use reqwest::{Client, Response, StatusCode, redirect};
use tokio::sync::Semaphore;
use url::Host;

use crate::signature::{self, Secret};
use crate::state::Worker;

const MAX_REDIRECTS: usize = 5;
/// A receiver cannot make a submission wait for its callback, and so stay stored, without end.
const MAX_PAUSE: Duration = Duration::from_secs(24 * 60 * 60);

/// The reason that a try failed. The URL may hold secrets, so it is never quoted.
pub(super) enum Failure {
    Temporary(String),
    /// The receiver has asked for a pause before the next try.
    Deferred(String, Duration),
    Permanent(String),
}

/// A result as it is to be sent.
pub(super) struct PreparedCallback {
    token: Token,
    callback: Callback,
    secrets: Vec<Secret>,
    body: Bytes,
}

impl PreparedCallback {
    pub fn of(worker: &Worker, submission: Submission, terms: CallbackTerms) -> Option<Self> {
        let config = &worker.config.callbacks;
        let Secrets { current, previous } = terms.secrets;
        let secrets = [current].into_iter().chain(previous.map(|(secret, _)| secret));
        let secrets = secrets.filter_map(|secret| match secret {
            CallbackSecret::Configured => config.secret.clone(),
            CallbackSecret::Own(text) => text.parse().ok(),
        });
        let body = (config.render)(&submission).into();
        let mut callback = submission.callback?;
        callback.allow_private &= !terms.forbids_private;
        Some(Self { token: submission.token, callback, secrets: secrets.collect(), body })
    }

    pub fn size(&self) -> usize {
        self.body.len()
    }

    pub async fn send(self, worker: &Worker) -> Result<(), Failure> {
        let Self { token, callback, secrets, body } = self;
        let config = &worker.config.callbacks;
        let target = CallbackTarget::parse(&callback.url)
            .map_err(|cause| Failure::Permanent(format!("its URL {cause}")))?;
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let delivery = Delivery {
            services: worker.store.address().into_iter().chain(worker.queue.addresses()).collect(),
            allow_private: callback.allow_private,
            signature: signature::headers(&secrets, &token.to_string(), now, &body),
            body,
        };
        // The time-out is checked first, so that a worker which wakes from a freeze sends nothing more.
        tokio::select! {
            biased;
            () = tokio::time::sleep(config.timeout) => {
                Err(Failure::Temporary(format!("no reply within {:?}", config.timeout)))
            }
            sent = delivery.follow(target) => sent,
        }
    }
}

struct Delivery {
    /// The hosts and ports of the deployment's own PostgreSQL and Redis.
    services: Vec<(String, u16)>,
    allow_private: bool,
    signature: Vec<(&'static str, String)>,
    body: Bytes,
}

impl Delivery {
    async fn follow(&self, mut target: CallbackTarget) -> Result<(), Failure> {
        for _ in 0..=MAX_REDIRECTS {
            let addresses = self.allowed_addresses(&target).await?;
            let reply = self
                .put(&target, &addresses)
                .await
                .map_err(|error| Failure::Temporary(root_cause(&*error)))?;
            let location = reply.headers().get(LOCATION).and_then(|value| value.to_str().ok());
            target = match (reply.status(), location) {
                (status, _) if status.is_success() => return Ok(()),
                (
                    StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT,
                    Some(location),
                ) => {
                    let invalid = |cause| Failure::Temporary(format!("its redirect {cause}"));
                    target.redirected(location).map_err(invalid)?
                }
                _ => return Err(refusal(&reply)),
            };
        }
        Err(Failure::Temporary(format!("more than {MAX_REDIRECTS} redirects")))
    }

    /// The list that this returns is never empty.
    async fn allowed_addresses(&self, target: &CallbackTarget) -> Result<Vec<SocketAddr>, Failure> {
        let port = target.port();
        let mut services = Vec::new();
        for (host, _) in self.services.iter().filter(|service| service.1 == port) {
            services.extend(look_up(host, port).await?);
        }
        let rules = AddressRules { allow_private: self.allow_private, services: &services };
        let forbidden = |cause| Failure::Permanent(format!("{} {cause}", target.receiver()));
        target.check_visible(&rules).map_err(forbidden)?;

        let mut addresses = match target.url().host() {
            Some(Host::Domain(name)) => look_up(name, port).await?,
            Some(Host::Ipv4(ip)) => vec![(ip, port).into()],
            Some(Host::Ipv6(ip)) => vec![(ip, port).into()],
            None => Vec::new(),
        };
        let refusal = addresses.iter().find_map(|&address| rules.check(address).err());
        addresses.retain(|&address| rules.check(address).is_ok());
        if addresses.is_empty() {
            return Err(
                refusal.map_or(Failure::Temporary("it has no address".to_owned()), forbidden)
            );
        }
        Ok(addresses)
    }

    /// The reply's body is never read.
    async fn put(
        &self,
        target: &CallbackTarget,
        addresses: &[SocketAddr],
    ) -> Result<Response, Box<dyn Error + Send + Sync>> {
        let client = Client::builder()
            .tls_backend_preconfigured(tls(target.url().scheme() == "https")?)
            .resolve_to_addrs(target.url().host_str().unwrap_or_default(), addresses)
            .redirect(redirect::Policy::none())
            .no_proxy()
            .http1_title_case_headers()
            .build()?;
        let mut request = client
            .put(target.url().clone())
            .header(CONTENT_TYPE, "application/json")
            .header(CONNECTION, "close");
        for (name, value) in &self.signature {
            request = request.header(*name, value);
        }
        Ok(request.body(self.body.clone()).send().await.map_err(reqwest::Error::without_url)?)
    }
}

fn refusal(reply: &Response) -> Failure {
    let cause = format!("it answered {}", reply.status());
    let pause = reply.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok());
    match pause.and_then(|text| requested_pause(text, SystemTime::now())) {
        _ if reply.status() == StatusCode::GONE => Failure::Permanent(cause),
        Some(pause) => Failure::Deferred(cause, pause),
        None => Failure::Temporary(cause),
    }
}

/// Reads a `Retry-After`, which is a number of seconds or a date.
fn requested_pause(text: &str, now: SystemTime) -> Option<Duration> {
    let pause = match !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit()) {
        true => text.parse().map_or(MAX_PAUSE, Duration::from_secs),
        false => httpdate::parse_http_date(text).ok()?.duration_since(now).ok()?,
    };
    Some(pause.min(MAX_PAUSE))
}

/// A look-up keeps its thread after the delivery has timed out, and runs need threads from the
/// same pool of 512. So look-ups get at most half.
async fn look_up(host: &str, port: u16) -> Result<Vec<SocketAddr>, Failure> {
    static THREADS: Semaphore = Semaphore::const_new(256);
    let (permit, address) = (THREADS.acquire().await, (host.to_owned(), port));
    let found = tokio::task::spawn_blocking(move || {
        let _held = permit;
        address.to_socket_addrs()
    });
    let found = found.await.unwrap_or_else(|panic| Err(panic.into()));
    found.map(Vec::from_iter).map_err(|cause| Failure::Temporary(format!("{host}: {cause}")))
}

/// The host's certificates are read once, when the first `https` callback needs them.
fn tls(needed: bool) -> Result<rustls::ClientConfig, rustls::Error> {
    static ROOTS: LazyLock<Arc<rustls::RootCertStore>> = LazyLock::new(|| {
        let mut roots = rustls::RootCertStore::empty();
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        if roots.is_empty() {
            tracing::warn!("https callbacks will fail until ca-certificates is installed");
        }
        Arc::new(roots)
    });
    let roots = if needed { Arc::clone(&ROOTS) } else { Arc::new(rustls::RootCertStore::empty()) };
    #[expect(deprecated, reason = "it lacks post-quantum ciphers, but aws-lc is slow to build")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder = rustls::ClientConfig::builder_with_provider(provider);
    let builder = builder.with_safe_default_protocol_versions()?;
    Ok(builder.with_root_certificates(roots).with_no_client_auth())
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pause_is_read_in_both_forms_and_is_at_most_a_day() {
        let now = httpdate::parse_http_date("Sun, 06 Nov 1994 08:49:37 GMT").unwrap();
        for (text, seconds) in [
            ("120", Some(120)),
            ("Sun, 06 Nov 1994 08:50:00 GMT", Some(23)),
            ("99999999999999999999999", Some(86_400)),
            ("Fri, 31 Dec 9999 23:59:59 GMT", Some(86_400)),
            ("Sun, 06 Nov 1994 08:00:00 GMT", None),
            ("-1", None),
            ("", None),
        ] {
            assert_eq!(requested_pause(text, now).map(|it| it.as_secs()), seconds, "{text}");
        }
    }
}
