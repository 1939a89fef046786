/// Tells one caller from another, for taking turns, caps and idempotency keys.
///
/// It is stored and logged, so it holds an address or the digest of an API key, never the key.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Caller(pub String);
