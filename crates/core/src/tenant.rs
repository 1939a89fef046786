//! The groups that share a deployment, and see nothing of one another.

use std::fmt;
use std::num::NonZeroU32;
use std::str::FromStr;
use std::time::Duration;

use time::OffsetDateTime;

/// No id is used twice, so a new tenant with an old name inherits nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TenantId(pub i64);

impl TenantId {
    /// The tenant of the operator's own API keys, and of callers who need none.
    pub const DEFAULT: Self = Self(0);
}

impl fmt::Display for TenantId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// A name goes into paths and logs as it is, so it has only characters that are safe there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TenantName(String);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "must be at most {} letters, digits, '-', '_' and '.', and begin with a letter or a digit",
    TenantName::MAX_LENGTH
)]
pub struct InvalidTenantName;

impl TenantName {
    pub const MAX_LENGTH: usize = 64;

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for TenantName {
    type Err = InvalidTenantName;

    fn from_str(text: &str) -> Result<Self, InvalidTenantName> {
        let is_valid = is_identifier(text.as_bytes(), Self::MAX_LENGTH);
        is_valid.then(|| Self(text.to_owned())).ok_or(InvalidTenantName)
    }
}

impl fmt::Display for TenantName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0)
    }
}

/// Whether a name has at most `most` letters, digits, `-`, `_` and `.`, and begins with one of the
/// first two.
pub fn is_identifier(name: &[u8], most: usize) -> bool {
    name.len() <= most
        && name.first().is_some_and(u8::is_ascii_alphanumeric)
        && name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(byte))
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tenant {
    pub id: TenantId,
    pub name: TenantName,
    pub created_at: OffsetDateTime,
    pub settings: TenantSettings,
}

/// The default tenant, with no settings.
impl Default for Tenant {
    fn default() -> Self {
        Self {
            id: TenantId::DEFAULT,
            name: TenantName("default".to_owned()),
            created_at: OffsetDateTime::UNIX_EPOCH,
            settings: TenantSettings::default(),
        }
    }
}

/// What the operator has set for a tenant. Each quota holds across all servers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TenantSettings {
    /// The most submissions that may wait or run. Rejudges do not count.
    pub max_unfinished: Option<NonZeroU32>,
    pub requests_per_minute: Option<NonZeroU32>,
    /// A day ends at midnight in UTC.
    pub cpu_time_per_day: Option<Duration>,
    /// This replaces the workers' own retention.
    pub retention: Option<Duration>,
    /// If this is unset, only the default tenant's callbacks may, as far as the server allows it.
    pub allow_private_callbacks: Option<bool>,
}

impl TenantSettings {
    /// The least and the most CPU time for a day, in seconds.
    pub const CPU_SECONDS: (f64, f64) = (0.001, 1e10);
    /// The shortest and the longest retention, in days.
    pub const RETENTION_DAYS: (f64, f64) = (0.00001, 36_500.0);

    /// Fails with a complaint that follows the setting's name.
    pub fn cpu_time_of(seconds: f64) -> Result<Duration, String> {
        in_milliseconds(seconds, Self::CPU_SECONDS, 1000.0)
    }

    /// Fails with a complaint that follows the setting's name.
    pub fn retention_of(days: f64) -> Result<Duration, String> {
        in_milliseconds(days, Self::RETENTION_DAYS, 86_400_000.0)
    }
}

fn in_milliseconds(number: f64, (least, most): (f64, f64), unit: f64) -> Result<Duration, String> {
    match (least..=most).contains(&number) {
        true => Ok(Duration::from_millis((number * unit).round() as u64)),
        false => Err(format!("must be a number from {least} to {most}")),
    }
}

/// What a tenant's API key may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Submit,
    /// The key also authorizes, within its tenant.
    Manage,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("must be submit or manage")]
pub struct InvalidRole;

impl Role {
    pub const ALL: [Self; 2] = [Self::Submit, Self::Manage];

    /// The name used in replies and in storage.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Submit => "submit",
            Self::Manage => "manage",
        }
    }
}

impl FromStr for Role {
    type Err = InvalidRole;

    fn from_str(text: &str) -> Result<Self, InvalidRole> {
        Self::ALL.into_iter().find(|role| role.name() == text).ok_or(InvalidRole)
    }
}
