//! The names that one deployment uses in Redis.

/// No deployment has this namespace, so it is only ever probed.
const UNKNOWN: &str = "unknown";

#[derive(Clone)]
pub(super) struct Names {
    /// This comes from the store, which may not have answered yet.
    pub namespace: Option<String>,
    pub database: i64,
}

impl Names {
    /// The start of every key. A Cluster keeps keys together that have the same text in braces.
    pub fn prefix(&self) -> String {
        format!("gavel:{{{}}}:", self.namespace.as_deref().unwrap_or(UNKNOWN))
    }

    /// Unlike keys, channels are shared by all of a server's numbered databases.
    pub fn channel(&self) -> String {
        format!("{}events:{}", self.prefix(), self.database)
    }
}
