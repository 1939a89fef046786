//! What an operator can set about the API. The defaults are those of an empty settings file.

use std::fmt;
use std::net::{Ipv4Addr, SocketAddr};
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use gavel_core::{Ceilings, Kilobytes, Limits};
use ipnet::IpNet;

pub use crate::piston::{PistonLimit, PistonLimits};

#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    /// Port 0 takes any free port.
    pub listen: Vec<SocketAddr>,
    pub access: Access,
    pub features: Features,
    pub defaults: Defaults,
    pub maxima: Maxima,
    pub capacity: Capacity,
    pub callbacks: Callbacks,
    pub problems: Problems,
    pub piston: PistonLimits,
    /// Whether a language that workers can install is accepted before they have.
    pub install_on_first_use: bool,
    /// Refuse to create or delete submissions, with `maintenance_message`.
    pub maintenance: bool,
    pub maintenance_message: String,
    /// Only reported: a reply is never stale.
    pub submission_cache_duration: Duration,
    /// How long a client may stall while it sends or reads, or keep an idle connection.
    pub client_timeout: Duration,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            listen: vec![(Ipv4Addr::LOCALHOST, 2358).into()],
            access: Access::default(),
            features: Features::default(),
            defaults: Defaults::default(),
            maxima: Maxima::default(),
            capacity: Capacity::default(),
            callbacks: Callbacks::default(),
            problems: Problems::default(),
            piston: PistonLimits::default(),
            install_on_first_use: false,
            maintenance: false,
            maintenance_message: "Gavel is currently in maintenance.".to_owned(),
            submission_cache_duration: Duration::from_secs(1),
            client_timeout: Duration::from_secs(75),
        }
    }
}

impl Config {
    /// Whether other machines can submit with no token.
    pub fn is_exposed(&self) -> bool {
        self.access.authentication.tokens.is_empty() && !self.listens_on_loopback_only()
    }

    /// Whether only peers on the subnets of the server's own interfaces may call.
    pub fn serves_local_networks_only(&self) -> bool {
        self.access.local_networks_only
            && self.access.authentication.tokens.is_empty()
            && self.access.allowed_addresses.is_empty()
    }

    /// Whether nothing but being on this machine keeps strangers out.
    pub(crate) fn is_local(&self) -> bool {
        self.access.authentication.tokens.is_empty()
            && self.listens_on_loopback_only()
            && self.access.trusted_proxies.is_empty()
    }

    pub fn allows_private_callbacks(&self) -> bool {
        let trusted = !self.access.authentication.tokens.is_empty() || self.is_local();
        self.callbacks.allow_private.unwrap_or(trusted)
    }

    fn listens_on_loopback_only(&self) -> bool {
        self.listen.iter().all(|address| address.ip().to_canonical().is_loopback())
    }
}

/// Who may call.
#[derive(Clone, Debug, PartialEq)]
pub struct Access {
    /// With no tokens, everyone is authenticated.
    pub authentication: Credentials,
    /// With no tokens, nobody is authorized.
    pub authorization: Credentials,
    /// Each is `*`, or a host with an optional scheme and port.
    pub allowed_origins: Vec<String>,
    pub disallowed_origins: Vec<String>,
    /// The public names that a server with no API key answers to, or `*`.
    pub allowed_hosts: Vec<String>,
    /// Whether a server with no API key and no allowed addresses serves only its own subnets.
    pub local_networks_only: bool,
    /// An empty list allows all.
    pub allowed_addresses: Vec<IpNet>,
    pub disallowed_addresses: Vec<IpNet>,
    /// The peers whose `X-Forwarded-For` is believed.
    pub trusted_proxies: Vec<IpNet>,
}

impl Default for Access {
    fn default() -> Self {
        let none = |header: &str| Credentials { header: header.to_owned(), tokens: Vec::new() };
        Self {
            authentication: none("X-Auth-Token"),
            authorization: none("X-Auth-User"),
            allowed_origins: Vec::new(),
            disallowed_origins: Vec::new(),
            allowed_hosts: Vec::new(),
            local_networks_only: false,
            allowed_addresses: Vec::new(),
            disallowed_addresses: Vec::new(),
            trusted_proxies: Vec::new(),
        }
    }
}

#[derive(Clone, PartialEq)]
pub struct Credentials {
    /// The header, or the parameter, that carries a token.
    pub header: String,
    pub tokens: Vec<String>,
}

impl fmt::Debug for Credentials {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Credentials").field("header", &self.header).finish_non_exhaustive()
    }
}

/// What callers may ask for.
#[derive(Clone, Debug, PartialEq)]
pub struct Features {
    pub wait: bool,
    pub batches: bool,
    pub delete: bool,
    pub callbacks: bool,
    pub additional_files: bool,
    pub arguments: bool,
    pub compiler_options: bool,
    /// First words of language names, such as `C++`. Empty means all.
    pub compiler_options_languages: Vec<String>,
    pub per_process_time: bool,
    pub per_process_memory: bool,
    pub network: bool,
    pub docs_as_homepage: bool,
}

impl Default for Features {
    fn default() -> Self {
        Self {
            wait: true,
            batches: true,
            delete: false,
            callbacks: true,
            additional_files: true,
            arguments: true,
            compiler_options: true,
            compiler_options_languages: Vec::new(),
            per_process_time: true,
            per_process_memory: true,
            network: false,
            docs_as_homepage: false,
        }
    }
}

/// What a submission gets when it does not say.
#[derive(Clone, Debug, PartialEq)]
pub struct Defaults {
    pub limits: Limits,
    pub runs: u32,
    pub stderr_to_stdout: bool,
    pub network: bool,
}

impl Default for Defaults {
    fn default() -> Self {
        Self { limits: Limits::default(), runs: 1, stderr_to_stdout: false, network: false }
    }
}

/// The most that a submission may ask for.
#[derive(Clone, Debug, PartialEq)]
pub struct Maxima {
    pub ceilings: Ceilings,
    pub cpu_extra_time: Duration,
    pub file_size: Kilobytes,
    pub runs: u32,
    pub imposed: Imposed,
    /// For a live run, it replaces every other limit on wall time.
    pub live_wall_time: Option<Duration>,
}

impl Default for Maxima {
    fn default() -> Self {
        Self {
            ceilings: Ceilings::default(),
            cpu_extra_time: Duration::from_secs(5),
            file_size: Kilobytes(4096),
            runs: 20,
            imposed: Imposed::default(),
            live_wall_time: None,
        }
    }
}

/// Those of the [`Maxima`] that the operator set. Only they bind a door with maxima of its own.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Imposed {
    pub cpu_time: Option<Duration>,
    pub wall_time: Option<Duration>,
    pub memory: Option<Kilobytes>,
    pub processes: Option<u32>,
    /// Also caps output.
    pub file_size: Option<Kilobytes>,
}

impl Imposed {
    pub fn lower(&self, limits: Limits) -> Limits {
        fn within<T: Ord + Copy>(limit: T, ceiling: Option<T>) -> T {
            ceiling.map_or(limit, |ceiling| limit.min(ceiling))
        }
        Limits {
            cpu_time: within(limits.cpu_time, self.cpu_time),
            wall_time: within(limits.wall_time, self.wall_time),
            memory: within(limits.memory, self.memory),
            processes: within(limits.processes, self.processes),
            file_size: within(limits.file_size, self.file_size),
            output: limits.output.map(|bytes| within(bytes, self.file_size.map(Kilobytes::bytes))),
            ..limits
        }
    }
}

/// How much the server takes on.
#[derive(Clone, Debug, PartialEq)]
pub struct Capacity {
    /// Submissions waiting; those that run do not count.
    pub queue: u32,
    pub batch: u32,
    pub request_size: Kilobytes,
    /// After this, a waiting request gets the state so far.
    pub wait_time: Duration,
    pub unfinished_per_caller: Option<NonZeroU32>,
    /// Counted by each server on its own.
    pub requests_per_minute_per_caller: Option<NonZeroU32>,
}

impl Default for Capacity {
    fn default() -> Self {
        Self {
            queue: 10_000,
            batch: 20,
            request_size: Kilobytes(64 * 1024),
            wait_time: Duration::from_secs(600),
            unfinished_per_caller: None,
            requests_per_minute_per_caller: None,
        }
    }
}

/// The most that a stored problem may be and set. Its limits need not fit the [`Maxima`].
#[derive(Clone, Debug, PartialEq)]
pub struct Problems {
    /// Of an upload, and of what it unpacks to.
    pub size: Kilobytes,
    pub cpu_time: Duration,
    pub wall_time: Duration,
    /// Also caps the stack.
    pub memory: Kilobytes,
    pub file_size: Kilobytes,
    /// Where uploads lie until they are stored. No sandbox may be able to read it.
    pub upload_dir: PathBuf,
}

impl Default for Problems {
    fn default() -> Self {
        Self {
            size: Kilobytes(2 * 1024 * 1024),
            cpu_time: Duration::from_secs(60),
            wall_time: Duration::from_secs(180),
            memory: Kilobytes(2 * 1024 * 1024),
            file_size: Kilobytes(256 * 1024),
            upload_dir: "/var/lib/gavel/uploads".into(),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Callbacks {
    /// Whether private and loopback targets are allowed. Unset, they are for trusted callers.
    pub allow_private: Option<bool>,
    /// Only reported: the workers deliver.
    pub max_tries: u32,
    /// Only reported.
    pub timeout: Duration,
}

impl Default for Callbacks {
    fn default() -> Self {
        Self { allow_private: None, max_tries: 12, timeout: Duration::from_secs(5) }
    }
}
