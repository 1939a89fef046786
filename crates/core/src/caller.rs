use crate::TenantId;

/// Tells one caller from another, for taking turns, caps and idempotency keys.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Caller {
    pub tenant: TenantId,
    /// This is stored and logged, so it is an address or names an API key, and is never the key.
    pub name: String,
}

impl Caller {
    /// The store's triggers know this name too.
    const REJUDGE: &str = "rejudge";

    pub fn new(tenant: TenantId, name: impl Into<String>) -> Self {
        Self { tenant, name: name.into() }
    }

    /// A tenant's rejudges take their turns as one caller, and count towards no other's cap.
    pub fn for_rejudges(tenant: TenantId) -> Self {
        Self::new(tenant, Self::REJUDGE)
    }
}
