use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize};

/// How runs are isolated and what holds their limits, strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Level {
    /// Namespaces, Landlock and seccomp; limits held by cgroups.
    Cgroup,
    /// The same isolation; limits held by rlimits and a watchdog.
    Rootless,
    /// No namespaces: a user id per slot, Landlock and seccomp; rlimits and a watchdog.
    Landlock,
}

impl Level {
    pub const ALL: [Self; 3] = [Self::Cgroup, Self::Rootless, Self::Landlock];

    pub const fn name(self) -> &'static str {
        match self {
            Self::Cgroup => "cgroup",
            Self::Rootless => "rootless",
            Self::Landlock => "landlock",
        }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|level| level.name() == name)
    }

    pub(crate) const fn has_namespaces(self) -> bool {
        !matches!(self, Self::Landlock)
    }
}

impl fmt::Display for Level {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Config {
    /// `None` takes `Cgroup` if it works here, else `Rootless`. It never takes `Landlock`.
    pub level: Option<Level>,
    /// Files and folders that no run may read, even where they lie in a folder that runs see.
    pub secrets: Vec<PathBuf>,
    /// `None` refuses every command that asks for a network.
    pub network: Option<NetworkPolicy>,
    /// How long a slot keeps a [`HeadStart`](crate::HeadStart) that no command uses. With `None`,
    /// and at the `landlock` level, every command starts cold.
    pub head_starts: Option<Duration>,
    /// The most head starts that all slots keep together. Further commands start cold.
    pub most_head_starts: usize,
}

/// What a run with a network may reach besides public IPv4 addresses.
#[derive(Clone, Debug, Default)]
pub struct NetworkPolicy {
    /// Ranges that are open although they are private, link-local or the host's own.
    pub allowed: Vec<Ipv4Net>,
    /// Hosts and ports that stay closed even inside an allowed range, such as the database's.
    /// Names are looked up for each run.
    pub services: Vec<(String, u16)>,
}
